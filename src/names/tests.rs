use super::*;

fn select<'a>(text: &str, names: &[&'a str]) -> Vec<&'a str> {
    let pattern: NamePattern = text.parse().unwrap();
    pattern.select(names.iter().copied())
}

/// Rows of a mangled name, and what a tool printed for it.
fn recorded(table: &'static str) -> Vec<(&'static str, &'static str)> {
    let rows = table.lines().skip(1);
    let pairs = rows.map(|row| row.split_once('\t').unwrap());
    pairs.map(|(printed, mangled)| (mangled, printed)).collect()
}

fn all_recorded() -> Vec<(&'static str, &'static str)> {
    let mut rows = recorded(include_str!("../../tests/data/profiler-names.tsv"));
    rows.extend(recorded(include_str!(
        "../../tests/data/demangled-names.tsv"
    )));
    rows
}

fn mangled_names(rows: &[(&'static str, &str)]) -> Vec<&'static str> {
    let mut names: Vec<_> = rows.iter().map(|(mangled, _)| *mangled).collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[test]
fn each_recorded_name_finds_its_symbol_alone() {
    let rows = all_recorded();
    let names = mangled_names(&rows);
    for (mangled, printed) in rows {
        assert_eq!(select(printed, &names), [mangled], "{printed}");
        assert_eq!(select(&demangle::full(mangled), &names), [mangled]);
    }
}

#[test]
fn a_recorded_name_finds_its_symbol_wherever_it_is_cut() {
    for (mangled, printed) in all_recorded() {
        let name_start = printed.len() - dialects::without_return_type(printed).len();
        let demangled = demangle::full(mangled);
        for length in (name_start + 16..printed.len().min(400)).step_by(3) {
            let start = format!("{}...", &printed[..length]);
            let fit = PastedName::parse(&start).and_then(|pasted| {
                assert!(pasted.words.are_in(mangled), "{start}");
                pasted.fit(&demangled)
            });
            assert_eq!(fit, Some(Fit::Start), "{start}");
        }
    }
}

#[test]
fn a_whole_name_is_not_also_a_regular_expression() {
    let names = ["_Z4usecPf", "_Z4usecPfi", "_Z5musecPf", "_ZN2ns4usecEPf"];
    assert_eq!(select("usec(float*)", &names), ["_Z4usecPf"]);
    assert_eq!(select("_Z4usecPf", &names), ["_Z4usecPf"]);
    assert_eq!(select("sync()", &["_Z4syncv", "_Z5asyncv"]), ["_Z4syncv"]);
}

#[test]
fn a_regular_expression_finds_every_name_that_contains_it() {
    let names = ["gemm", "gemm_tn", "_Z7gemm_ntIdEvPT_", "_Z4copyPf"];
    assert_eq!(select("gemm", &names), names[..3]);
    assert_eq!(select("^gemm$", &names), ["gemm"]);
    assert_eq!(select("gemm_(tn)", &names), ["gemm_tn"]);
    assert_eq!(select("gemm_(tn|nt)", &names), names[1..3]);
    assert_eq!(select("<double>", &names), ["_Z7gemm_ntIdEvPT_"]);
    assert_eq!(select(r"copy\(flo", &names), ["_Z4copyPf"]);
    assert_eq!(select("_Z4co", &names), ["_Z4copyPf"]);
}

#[test]
fn a_mistake_in_a_regular_expression_is_an_error() {
    for text in ["(", "*gemm*", "gemm_(tn|nt", "gemm[0-9", r"gemm\q"] {
        assert!(text.parse::<NamePattern>().is_err(), "{text}");
    }
}

#[test]
fn what_differs_in_meaning_is_told_apart() {
    let names = [
        "_Z1kIfEvPT_",
        "_Z1kIKfEvPT_",
        "_Z1kIfEvPKT_",
        "_Z1kILi1EEvv",
        "_Z1kILj1EEvv",
        "_Z1kILb1EEvv",
        "_Z1kILi16EEvv",
        "_Z1kIfEvPi",
    ];
    let printed = [
        "void k<float>(T1 *)",
        "void k<const float>(T1 *)",
        "void k<float>(const T1 *)",
        "void k<(int)1>()",
        "void k<1u>()",
        "void k<true>()",
        "void k<int=16>(void)",
        "void k<float>(int*)",
    ];
    for (printed, mangled) in printed.into_iter().zip(names) {
        assert_eq!(select(printed, &names), [mangled], "{printed}");
    }
    assert!(select("void k<float>(double*)", &names).is_empty());
}

#[test]
fn nsight_compute_may_drop_namespaces_and_the_types_of_numbers() {
    let names = [
        "_ZN2at6native12_GLOBAL__N_15applyINS1_4ListILm2EEELb1EEEvT_",
        "_ZN2at6native12_GLOBAL__N_15applyINS1_4ListILm2EEELb0EEEvT_",
    ];
    for text in [
        "void apply<List<2>, 1>(T1)",
        "void unnamed>::apply<unnamed>::List<2>, 1>(T1)",
        "void at::<unnamed>::apply<at::<unnamed>::List<2>, 1>(T1) (8, 1, 1)x(128, 1, 1), Context 1",
    ] {
        assert_eq!(select(text, &names), names[..1], "{text}");
    }
    assert!(select("void nat::apply<List<2>, 1>(T1)", &names).is_empty());
}

#[test]
fn a_name_from_our_own_tables_finds_its_kernels() {
    let names = ["_ZN2ns5scaleIfEEvPT_", "_ZN2ns5scaleIdEEvPT_", "_Z4copyPf"];
    assert_eq!(select("ns::scale<…>(…)", &names), names[..2]);
    assert_eq!(select("…::scale<float>(…)", &names), names[..1]);
    assert_eq!(select("sc…le<double>", &names), names[1..2]);
}

#[test]
fn an_ellipsis_stands_for_whole_words_where_it_can() {
    let names = ["_Z1kIiLi8EiEvv", "_Z1kIiLi128EiEvv", "_Z1kIiLi80EiEvv"];
    assert_eq!(select("k<…8…>", &names), names[..1]);
    assert_eq!(select("k<…8…> (2)", &names), names[..1]);
    assert_eq!(select("k<…8…>", &names[1..]), names[1..]);

    let chars = ["_Z1kIiaEvv", "_Z1kIihEvv"];
    assert_eq!(select("k<…signed char>", &chars), chars[..1]);
}

#[test]
fn the_last_bracket_of_an_abridged_name_is_the_functions_own() {
    let names = ["_Z1kI1AILb0EELb1EEvv", "_Z1kI1AILb1EELb0EEvv"];
    assert_eq!(select("k<…true>", &names), names[..1]);
}

#[test]
fn empty_brackets_find_the_functions_of_that_name() {
    let names = ["_ZN1a1kEPf", "_Z1kIfEvPT_", "k", "_Z7gemm_okPf", "_Z2k2v"];
    assert_eq!(select("k()", &names), names[..3]);
    assert!(select("k()", &names[3..]).is_empty());
}

#[test]
fn a_glob_is_answered_with_its_regular_expression() {
    let error = "*gemm_*_tn*".parse::<NamePattern>().unwrap_err();
    assert!(error.to_string().contains("not a glob; write 'gemm_.*_tn'"));
}

#[test]
fn the_nearest_name_comes_first_and_a_far_one_never() {
    let names = ["_Z4axpyIdEvPT_", "_Z4axpyIfEvPT_", "_Z14softmax_kernelPf"];
    let nearest = |text: &str| text.parse::<NamePattern>().unwrap().nearest(names);
    assert_eq!(nearest("void axpi<float>(float*)")[0], "_Z4axpyIfEvPT_");
    assert_eq!(nearest("SoftMax"), ["_Z14softmax_kernelPf"]);
    assert!(nearest("convolution").is_empty());
}

proptest::proptest! {
    #[test]
    fn no_text_makes_a_comparison_panic(
        pasted in "(k|T1|T2|const |[<>(),&*… ]|::){0,24}",
        name in "(k|T1|const |[<>(),&*… ]|::){0,24}",
    ) {
        if let Some(pasted) = PastedName::parse(&pasted) {
            pasted.fit(&name);
        }
    }
}
