//! Shortening C++ names together, so that each still says which of them it is.
//!
//! Each name's words are ranked: its function, the words that part it from the other names, the
//! rest of what varies, and then what all have. It keeps as many as there is room for.

mod tokens;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use fatbinkit::demangle;

use super::fit;
use tokens::{Kind, Name, Token};

/// What the demangler prints around each lambda. It never says which one it is.
const LAMBDA_WORDS: &[&str] = &["lambda", "operator", "const"];
/// A longer function is still known with some of its inner words left out.
const LONGEST_UNCUT_FUNCTION: usize = 24;

/// Demangled names that are shown together, as in one column.
pub struct NameSet<'a> {
    names: Vec<RankedName<'a>>,
}

struct RankedName<'a> {
    whole: &'a str,
    name: Name<'a>,
    /// Indices of tokens, the most telling first.
    ranking: Vec<usize>,
    /// How many of those it takes to tell it from the other names.
    essential: usize,
}

impl<'a> NameSet<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let distinct: BTreeSet<_> = names.into_iter().collect();
        let mut families: HashMap<_, Vec<_>> = HashMap::new();
        for whole in distinct {
            let name = RankedName::new(whole);
            families.entry(name.word(0)).or_default().push(name);
        }
        let names = families.into_values().flat_map(rank_family).collect();
        Self { names }
    }

    /// The columns in which every name can be told from the others, with no word cut.
    pub fn needed_width(&self) -> usize {
        let needed = |name: &RankedName<'_>| {
            fit::width(&name.text(name.essential)).min(fit::width(name.whole))
        };
        self.names.iter().map(needed).max().unwrap_or(0)
    }

    /// Each name in at most `columns`. Names that would still look alike get a number.
    pub fn shortened(&self, columns: usize) -> HashMap<&'a str, String> {
        let number = |count: usize| format!(" ({count})");
        let mut shortened = HashMap::new();
        let mut uses: HashMap<String, usize> = HashMap::new();
        let mut unplaced: Vec<_> = self.names.iter().collect();
        // Names that need a number are fitted again in less room, until it fits beside them.
        for room in (0..=columns).rev() {
            for (text, mut alike) in by_fitted_text(std::mem::take(&mut unplaced), room) {
                let used = uses.entry(text.clone()).or_default();
                let last = *used + alike.len();
                if last == 1 {
                    shortened.insert(alike[0].whole, text);
                } else if fit::width(&text) + number(last).len() <= columns || room == 0 {
                    alike.sort_by_key(|name| name.whole);
                    for (count, name) in (*used + 1..).zip(alike) {
                        shortened.insert(name.whole, text.clone() + &number(count));
                    }
                } else {
                    unplaced.extend(alike);
                    continue;
                }
                *used = last;
            }
            if unplaced.is_empty() {
                break;
            }
        }
        shortened
    }
}

fn by_fitted_text<'s, 'a>(
    names: impl IntoIterator<Item = &'s RankedName<'a>>,
    columns: usize,
) -> HashMap<String, Vec<&'s RankedName<'a>>> {
    let mut by_text: HashMap<_, Vec<_>> = HashMap::new();
    for name in names {
        by_text.entry(name.fitted(columns)).or_default().push(name);
    }
    by_text
}

/// Mangled names as prose mentions them together: demangled, and each in at most `columns`.
pub struct KernelNames(HashMap<String, String>);

impl KernelNames {
    pub fn new<'a>(mangled: impl IntoIterator<Item = &'a str>, columns: usize) -> Self {
        let mangled: BTreeSet<_> = mangled.into_iter().collect();
        let mut demangled: Vec<_> = mangled
            .iter()
            .map(|name| demangle::without_parameters(name))
            .collect();
        let mut uses: HashMap<String, usize> = HashMap::new();
        for name in &demangled {
            *uses.entry(name.clone()).or_default() += 1;
        }
        // Overloads differ only in their parameters.
        for (name, mangled) in demangled.iter_mut().zip(&mangled) {
            if uses[name] > 1 {
                *name = demangle::full(mangled);
            }
        }

        let shortened = NameSet::new(demangled.iter().map(String::as_str)).shortened(columns);
        let mut names = HashMap::new();
        for (mangled, name) in mangled.into_iter().zip(&demangled) {
            names.insert(mangled.to_owned(), shortened[name.as_str()].clone());
        }
        Self(names)
    }

    /// A name that is not one of the set stays as it is.
    pub fn get<'a>(&'a self, mangled: &'a str) -> &'a str {
        self.0.get(mangled).map_or(mangled, String::as_str)
    }
}

impl<'a> RankedName<'a> {
    /// Until the name is compared with others, its ranking is its words from left to right, and
    /// then its qualifiers.
    fn new(whole: &'a str) -> Self {
        let name = Name::parse(whole);
        let mut ranking: Vec<_> = (0..name.tokens.len()).collect();
        ranking.retain(|&index| matches!(name.tokens[index].kind, Kind::Word | Kind::Qualifier));
        ranking.sort_by_key(|&index| {
            let token = &name.tokens[index];
            (token.kind == Kind::Qualifier, is_lambda_word(token))
        });
        Self {
            whole,
            name,
            ranking,
            essential: 0,
        }
    }

    fn word(&self, rank: usize) -> Option<&'a str> {
        Some(self.name.tokens[*self.ranking.get(rank)?].text)
    }

    /// Adds the word at `rank` to those kept. So that it is not taken for an equal argument before
    /// it in the same list, as the second of `Tile<8, 8>` would be, those come too.
    fn add_with_twins(&self, rank: usize, kept: &mut Vec<usize>) {
        let tokens = &self.name.tokens;
        let index = self.ranking[rank];
        let word = &tokens[index];
        let is_twin = |&other: &usize| {
            let other = &tokens[other];
            word.depth > 0 && other.bracket == word.bracket && other.text == word.text
        };
        let after_kept = kept.iter().max().map_or(0, |last| last + 1);
        kept.extend((after_kept..index).filter(is_twin));
        kept.push(index);
    }

    fn text(&self, token_count: usize) -> String {
        self.name.text_of(&self.ranking[..token_count])
    }

    fn fitted(&self, columns: usize) -> String {
        let fits = |text: &str| fit::width(text) <= columns;
        if fits(self.whole) {
            return self.whole.to_owned();
        }
        if fits(&self.text(self.essential)) {
            let counts: Vec<_> = (self.essential + 1..=self.ranking.len()).collect();
            let more = counts.partition_point(|&count| fits(&self.text(count)));
            return fit::cut_middle(&self.text(self.essential + more), columns);
        }
        fit::cut_middle(&self.squeezed(columns), columns)
    }

    /// The function, and as many of the words that part it from the others as fit beside it.
    fn squeezed(&self, columns: usize) -> String {
        let Some((&first, parting)) = self.ranking[..self.essential].split_first() else {
            return self.text(0);
        };
        let function = self.name.tokens[first].text;
        let text_of = |kept: &[usize]| tightened(&self.name.text_of(kept));
        let mut kept = vec![first];

        let is_long = fit::width(function) > LONGEST_UNCUT_FUNCTION && !parting.is_empty();
        let mut room = columns;
        if is_long || fit::width(function) > columns {
            // It gives up to half of the room to its arguments.
            let shortest = cuts_between_words(function).last();
            let shortest = fit::width(shortest.as_deref().unwrap_or(function));
            room += fit::width(function).saturating_sub(shortest.max(columns / 2));
        } else if fit::width(&text_of(&kept)) > columns {
            return function.to_owned();
        }
        // The last word parts it from the names that are most like it.
        for &index in parting.iter().rev() {
            kept.push(index);
            if fit::width(&text_of(&kept)) > room {
                kept.pop();
            }
        }

        let text = text_of(&kept);
        let excess = fit::width(&text).saturating_sub(columns);
        if excess == 0 {
            return text;
        }
        let left = fit::width(function).saturating_sub(excess);
        let cut = cuts_between_words(function).find(|cut| fit::width(cut) <= left);
        let cut = cut.unwrap_or_else(|| fit::cut_middle(function, left));
        text.replacen(function, &cut, 1)
    }

    /// Puts `essential` first, and the other tokens after them by what they add.
    fn rank(&mut self, essential: Vec<usize>, sharing: &HashMap<Place<'_>, usize>, family: usize) {
        let Name { tokens, parameters } = &self.name;
        // Some parameters or inner namespaces, without the others, would only be noise.
        let mut others: Vec<_> = (0..*parameters).collect();
        others.retain(|&index| {
            let is_telling = match tokens[index].kind {
                Kind::Word | Kind::Open => true,
                Kind::Qualifier => tokens[index].depth == 0,
                _ => false,
            };
            is_telling && !essential.contains(&index)
        });
        others.sort_by_cached_key(|&index| {
            let token = &tokens[index];
            let shared_by = sharing.get(&place_of(token)).copied().unwrap_or(family);
            match token.kind {
                Kind::Qualifier => Worth::Namespace(Reverse(index)),
                Kind::Word if shared_by < family && !is_lambda_word(token) => {
                    Worth::Varying { shared_by }
                }
                _ => Worth::Common { depth: token.depth },
            }
        });
        self.essential = essential.len();
        self.ranking = [essential, others].concat();
    }
}

/// What a token adds to a name that can already be told from the others, the most first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Varying {
        shared_by: usize,
    },
    Common {
        depth: usize,
    },
    /// The innermost comes first.
    Namespace(Reverse<usize>),
}

/// An identifier in snake or camel case, with more and more of its inner words left out.
fn cuts_between_words(identifier: &str) -> impl Iterator<Item = String> {
    let mut word_starts = Vec::new();
    for (before, (position, first)) in identifier.chars().zip(identifier.char_indices().skip(1)) {
        if (before == '_' && first != '_') || (before.is_lowercase() && first.is_uppercase()) {
            word_starts.push(position);
        }
    }
    let last_word = &identifier[word_starts.pop().unwrap_or(0)..];
    let ends = word_starts.into_iter().rev();
    ends.map(move |end| format!("{}…{last_word}", &identifier[..end]))
}

/// Without the commas beside an ellipsis, and the spaces after the others.
fn tightened(text: &str) -> String {
    text.replace(", ", ",")
        .replace(",…", "…")
        .replace("…,", "…")
}

fn is_lambda_word(token: &Token<'_>) -> bool {
    LAMBDA_WORDS.contains(&token.text)
}

/// A word, with its depth and the number of its argument.
type Place<'a> = (&'a str, usize, usize);

fn place_of<'a>(token: &Token<'a>) -> Place<'a> {
    (token.text, token.depth, token.argument)
}

/// Ranks the words of names that begin with the same one, as a template's instantiations do.
fn rank_family(mut family: Vec<RankedName<'_>>) -> Vec<RankedName<'_>> {
    let mut sharing = HashMap::new();
    for RankedName { name, .. } in &family {
        let tokens = name.tokens[..name.parameters].iter();
        let words = tokens.filter(|token| token.kind == Kind::Word);
        for place in words.map(place_of).collect::<HashSet<_>>() {
            *sharing.entry(place).or_default() += 1;
        }
    }
    let size = family.len();
    let essentials = parting_words(&family);
    for (name, essential) in family.iter_mut().zip(essentials) {
        name.rank(essential, &sharing, size);
    }
    family
}

/// For each name, its first word, and each word at which it parts from names that agreed so far.
fn parting_words(family: &[RankedName<'_>]) -> Vec<Vec<usize>> {
    let first_word = |name: &RankedName<'_>| name.ranking.iter().copied().take(1).collect();
    let mut parting: Vec<Vec<usize>> = family.iter().map(first_word).collect();
    let mut agreeing = vec![(1, (0..family.len()).collect::<Vec<_>>())];
    while let Some((rank, mut members)) = agreeing.pop() {
        let word_of = |member: &usize| family[*member].word(rank);
        members.sort_by_key(word_of);
        let is_parting = members.first().map(word_of) != members.last().map(word_of);
        for alike in members.chunk_by(|a, b| word_of(a) == word_of(b)) {
            if word_of(&alike[0]).is_none() {
                continue;
            }
            if is_parting {
                for &member in alike {
                    family[member].add_with_twins(rank, &mut parting[member]);
                }
            }
            if alike.len() > 1 {
                agreeing.push((rank + 1, alike.to_vec()));
            }
        }
    }
    parting
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shorten(names: &[&str], columns: usize) -> Vec<String> {
        let shortened = NameSet::new(names.iter().copied()).shortened(columns);
        names.iter().map(|name| shortened[name].clone()).collect()
    }

    #[test]
    fn what_differs_stays_however_deep_it_lies() {
        let names = [
            "void ns::gemm<ns::Config<float, ns::Tile<128, 64>, true>, 4>(float*, int)",
            "void ns::gemm<ns::Config<float, ns::Tile<128, 32>, true>, 4>(float*, int)",
        ];
        assert_eq!(shorten(&names, 10), ["gemm<…64…>", "gemm<…32…>"]);
        assert_eq!(
            shorten(&names, 50)[1],
            "ns::gemm<Config<float, Tile<128, 32>, true>, 4>"
        );
    }

    #[test]
    fn parameters_and_namespaces_stay_where_nothing_else_differs() {
        let overloads = ["ns::fill(int, float*, long)", "ns::fill(int, char*, long)"];
        assert_eq!(shorten(&overloads, 18)[0], "fill(…, float*, …)");
        let namesakes = ["void a::fill<int>(int*)", "void b::fill<int>(int*)"];
        assert_eq!(shorten(&namesakes, 12), ["a::fill<int>", "b::fill<int>"]);
    }

    #[test]
    fn a_generated_name_keeps_the_parts_that_differ() {
        let names = [
            "sm90_gemm_f16_tn_tilesize128x128x64_warpgroupsize1x1x1_execute_kernel",
            "sm90_gemm_f16_nt_tilesize128x128x64_warpgroupsize1x1x1_execute_kernel",
        ];
        assert_eq!(
            shorten(&names, 20),
            ["sm90_gemm_f16_tn_…", "sm90_gemm_f16_nt_…"]
        );
    }

    #[test]
    fn punctuation_gives_way_before_words_do() {
        let names = [
            "void backward<0, true, 1, true, 2>(int)",
            "void backward<0, true, 1, false, 2>(int)",
            "void backward<0, false, 1, true, 2>(int)",
        ];
        assert_eq!(shorten(&names, 22)[1], "backward<…true…false…>");
    }

    #[test]
    fn whole_words_give_way_before_the_function_does() {
        let names = [
            "void cub::ReduceKernel<signed char, unsigned int, plus>(int)",
            "void cub::ReduceKernel<signed char, unsigned int, maximum>(int)",
            "void cub::ReduceKernel<signed char, unsigned long, plus>(int)",
            "void cub::ReduceKernel<float, unsigned long, plus>(int)",
        ];
        assert_eq!(shorten(&names, 23)[1], "ReduceKernel<…maximum>");
        assert_eq!(shorten(&names[1..3], 23)[1], "ReduceKernel<…> (2)");
    }

    #[test]
    fn a_long_function_gives_way_to_the_words_that_tell_rows_apart() {
        let names = [
            "void cmyk_or_ycck_to_format_kernel_roi<0, 1>(int)",
            "void cmyk_or_ycck_to_format_kernel_roi<0, 2>(int)",
            "void cmyk_or_ycck_to_format_kernel_roi<1, 2>(int)",
        ];
        assert_eq!(shorten(&names, 36)[1], "cmyk_or_ycck_to_format_…roi<0,2>");
    }

    #[test]
    fn a_function_that_cannot_fit_is_cut_between_its_words() {
        let names = [
            "void gemm_forward_4bit_cuda_m128<64>(int)",
            "void gemm_forward_4bit_cuda_m128<128>(int)",
        ];
        assert_eq!(shorten(&names, 25)[1], "gemm_forward_…m128<128>");
        let name = ["void DeviceReduceKernel<int>(int)"];
        assert_eq!(shorten(&name, 18), ["DeviceReduceKernel"]);
        assert_eq!(shorten(&name, 17), ["Device…Kernel<…>"]);
    }

    #[test]
    fn names_stay_whole_where_the_room_has_no_limit() {
        let names = ["void k<1>(int)", "void k<2>(int)"];
        assert_eq!(shorten(&names, usize::MAX), names);
    }

    #[test]
    fn names_stay_apart_and_within_every_width() {
        let names = [
            "void k<AlphabeticalOrder_1_of_things, 2>(int)",
            "void k<AlphabeticalOrder_2_of_things, 2>(int)",
            "std::enable_if<true, void>::type k<一二三>(int)",
            "operator<(a, b)>>)::{",
            "(the rest of the file, which no kernel has)",
        ];
        for columns in 8..50 {
            let shortened = shorten(&names, columns);
            assert!(shortened.iter().all(|name| fit::width(name) <= columns));
            assert_eq!(BTreeSet::from_iter(&shortened).len(), names.len());
        }
    }
}
