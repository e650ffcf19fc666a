//! Reading architecture lists, spelt as build systems and people spell them.

use super::{Item, Spelling};
use crate::arch::amd::AmdId;
use crate::arch::hardware::Hardware;
use crate::arch::requirement::Requirement;
use crate::arch::target::Sm;
use crate::error::{Error, Result};

/// What `TORCH_CUDA_ARCH_LIST` expands each name to.
const PYTORCH_NAMES: &[(&str, &str)] = &[
    ("kepler+tesla", "3.7"),
    ("kepler", "3.5+ptx"),
    ("maxwell+tegra", "5.3"),
    ("maxwell", "5.0 5.2+ptx"),
    ("pascal", "6.0 6.1+ptx"),
    ("volta+tegra", "7.2"),
    ("volta", "7.0+ptx"),
    ("turing", "7.5+ptx"),
    ("ampere+tegra", "8.7"),
    ("ampere", "8.0 8.6+ptx"),
    ("ada", "8.9+ptx"),
    ("hopper", "9.0+ptx"),
    ("blackwell+tegra", "11.0"),
    ("blackwell", "10.0 10.3 12.0 12.1+ptx"),
];

/// Flags and headings whose values read the same without them.
const IGNORED_WORDS: &[&str] = &[
    "-gencode",
    "--generate-code",
    "code",
    "-code",
    "--gpu-code",
    "--offload-arch",
    "--cuda-gpu-arch",
    "compute_cap",
    "export",
];

/// Parts of the variable names that a list is often pasted with, as in `TORCH_CUDA_ARCH_LIST=8.0`.
const VARIABLE_NAME_PARTS: &[&str] = &[
    "arch_list",
    "architectures",
    "cudaarchs",
    "_targets",
    "rocm_arch",
];

/// Besides white space. Documents and chats turn quotes into curly ones.
const SEPARATORS: &str = ",;='\"`[](){}\\\u{feff}“”‘’";

/// Words that start a product's name, as in `RTX 4090`.
const BRANDS: &[&str] = &["rtx", "gtx", "rx", "jetson"];

pub(super) fn items(text: &str) -> Result<Vec<Item>> {
    let words = split_words(text);
    let mut parser = Parser {
        items: Vec::new(),
        is_cmake: words
            .iter()
            .any(|word| word.ends_with("real") || word.ends_with("virtual")),
        has_code_flag: words
            .iter()
            .any(|word| word == "-code" || word == "--gpu-code"),
    };

    let mut words = words.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        if matches!(word, "arch" | "-arch" | "--gpu-architecture") {
            let Some(value) = words.next() else {
                return Err(Error::invalid(format!("'{word}' needs a value")));
            };
            if word != "arch" {
                parser.arch_flag(value)?;
            } else if Sm::from_label(value).is_none() || words.peek() != Some(&"code") {
                return Err(Error::invalid(
                    "-gencode needs both arch=compute_NN and code=",
                ));
            }
        } else if !is_ignored(word) {
            parser.word(word)?;
        }
    }

    if parser.items.is_empty() {
        return Err(Error::invalid("the architecture list is empty"));
    }
    Ok(parser.items)
}

fn is_ignored(word: &str) -> bool {
    IGNORED_WORDS.contains(&word) || VARIABLE_NAME_PARTS.iter().any(|part| word.contains(part))
}

/// The words in lower case, without comments.
fn split_words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for line in text.to_lowercase().lines() {
        let line = line.split('#').next().unwrap_or_default();
        for word in line.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)) {
            match words.last_mut() {
                _ if word.is_empty() => {}
                Some(previous) if belong_together(previous, word) => previous.push_str(word),
                _ => words.push(word.to_owned()),
            }
        }
    }
    words
}

/// `9.0 + PTX` and `RTX 4090` are one word each.
fn belong_together(previous: &str, word: &str) -> bool {
    word.starts_with('+')
        || (word == "ptx" && previous.ends_with('+'))
        || BRANDS.contains(&previous)
}

struct Parser {
    items: Vec<Item>,
    /// In CMake's lists, a bare number asks for PTX as well as machine code.
    is_cmake: bool,
    /// With `-code`, `-arch` only names the virtual architecture and emits nothing.
    has_code_flag: bool,
}

impl Parser {
    fn push(&mut self, requirement: Requirement, spelling: Spelling) -> Result<()> {
        if let Requirement::Machine(sm) | Requirement::Ptx(sm) | Requirement::Lto(sm) = requirement
        {
            let first = sm.suffix.first_sm();
            if sm.number < first {
                return Err(Error::invalid(format!(
                    "there is no {requirement}: that suffix starts at sm_{first}"
                )));
            }
        }
        self.items.push(Item {
            requirement,
            spelling,
        });
        Ok(())
    }

    fn push_label(&mut self, requirement: Requirement) -> Result<()> {
        self.push(requirement, Spelling::Label)
    }

    /// The value of nvcc's `-arch`.
    fn arch_flag(&mut self, value: &str) -> Result<()> {
        match Sm::from_label(value) {
            Some(_) if self.has_code_flag => Ok(()),
            // `-arch=sm_90a` emits the cubin, plain PTX, and `a` PTX.
            Some(sm) if value.starts_with("sm_") => {
                self.push_label(Requirement::Machine(sm))?;
                self.push_label(Requirement::Ptx(Sm::plain(sm.number)))?;
                self.push_label(Requirement::Ptx(sm))
            }
            _ => self.word(value),
        }
    }

    fn word(&mut self, word: &str) -> Result<()> {
        if matches!(word, "all" | "all-major" | "rapids" | "common") {
            return Err(Error::invalid(format!(
                "'{word}' means different GPUs in each toolkit or release; \
                 list the architectures that it stands for"
            )));
        }
        if let Some(id) = AmdId::parse(word).or_else(|| AmdId::by_product(word)) {
            return self.push_label(Requirement::Amd(id));
        }

        let name = word.strip_suffix("+ptx").unwrap_or(word);
        if let Some((_, expansion)) = PYTORCH_NAMES.iter().find(|(known, _)| *known == name) {
            self.items.extend(items(expansion)?);
            return Ok(());
        }
        if let Some(number) = name
            .strip_prefix("compute")
            .or(strip_cmake_ending(name, "virtual"))
        {
            return self.push_label(Requirement::Ptx(parse_sm(number, word)?));
        }
        if let Some(number) = name.strip_prefix("lto") {
            return self.push_label(Requirement::Lto(parse_sm(number, word)?));
        }

        let mut adds_ptx = word.ends_with("+ptx");
        let (sm, spelling) =
            if let Some(number) = name.strip_prefix("sm").or(strip_cmake_ending(name, "real")) {
                (parse_sm(number, word)?, Spelling::Label)
            } else if let Some(hardware) = Hardware::by_product(name) {
                (Sm::plain(hardware.sm), Spelling::Bare)
            } else {
                adds_ptx |= self.is_cmake;
                let number = name.strip_prefix("cc").unwrap_or(name);
                (parse_sm(number, word)?, Spelling::Bare)
            };
        self.push(Requirement::Machine(sm), spelling)?;
        if adds_ptx {
            self.push_label(Requirement::Ptx(sm))?;
        }
        Ok(())
    }
}

/// `90` from `90-real` or `90_real`.
fn strip_cmake_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    name.strip_suffix(ending)?.strip_suffix(['-', '_'])
}

fn parse_sm(number: &str, word: &str) -> Result<Sm> {
    Sm::parse(number.trim_start_matches(['_', '-'])).ok_or_else(|| {
        Error::invalid(format!(
            "'{word}' is not an architecture; \
             expected something like 8.6, sm_90a, compute_90, 90-real, h100 or gfx90a"
        ))
    })
}

#[cfg(test)]
mod tests {
    use crate::arch::ArchList;

    fn read(text: &str) -> String {
        let requirements = text.parse::<ArchList>().unwrap().requirements();
        let labels: Vec<_> = requirements.iter().map(ToString::to_string).collect();
        labels.join(" ")
    }

    fn refusal(text: &str) -> String {
        text.parse::<ArchList>().unwrap_err().to_string()
    }

    #[test]
    fn plain_numbers_labels_and_products() {
        assert_eq!(read("80,90A"), "sm_80 sm_90a");
        assert_eq!(
            read("SM_80 compute_90 cc86 H100 rtx4090"),
            "sm_80 compute_90 sm_86 sm_90 sm_89"
        );
    }

    #[test]
    fn pytorch_lists() {
        assert_eq!(
            read("\"7.5;8.0 9.0a 12.0+PTX\""),
            "sm_75 sm_80 sm_90a sm_120 compute_120"
        );
        assert_eq!(read("['sm_75', 'sm_80']"), "sm_75 sm_80");
        assert_eq!(
            read("Ampere;Hopper"),
            "sm_80 sm_86 compute_86 sm_90 compute_90"
        );
        assert_eq!(
            read("TORCH_CUDA_ARCH_LIST=\"8.0 + PTX\""),
            "sm_80 compute_80"
        );
    }

    #[test]
    fn a_bare_number_in_a_cmake_list_asks_for_ptx_too() {
        assert_eq!(
            read("80;86-real;90-virtual"),
            "sm_80 compute_80 sm_86 compute_90"
        );
        assert_eq!(read("90_real,120_virtual"), "sm_90 compute_120");
    }

    #[test]
    fn nvcc_flags_ask_for_what_nvcc_emits() {
        let gencode = "-gencode arch=compute_80,code=[sm_80,compute_80] \
                       -gencode=arch=compute_80,code=sm_86";
        assert_eq!(read(gencode), "sm_80 compute_80 sm_86");
        assert_eq!(read("-arch=sm_90a"), "sm_90a compute_90 compute_90a");
        assert_eq!(read("-arch=compute_80 -code=sm_86"), "sm_86");
    }

    #[test]
    fn names_whose_meaning_changes_are_refused() {
        assert!(refusal("all-major").contains("each toolkit"));
        assert!(refusal("RAPIDS").contains("each toolkit"));
    }

    #[test]
    fn targets_that_do_not_exist_are_refused() {
        assert!(refusal("8.6a").contains("no sm_86a"));
        assert!(refusal("9").contains("not an architecture"));
        assert!(refusal(";").contains("empty"));
    }
}
