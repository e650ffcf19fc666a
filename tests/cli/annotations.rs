//! GitHub shows ten annotations of each level.

use crate::support::{Shell, fixture};

fn errors(shell: &Shell, status: i32, line: &str) -> Vec<String> {
    let printed = shell.expect(status, &format!("{line} --format github"));
    let errors = printed.lines().filter(|line| line.starts_with("::error"));
    errors.map(String::from).collect()
}

#[test]
fn many_annotations_with_one_title_are_joined() {
    let shell = Shell::new();
    for number in 0..12 {
        shell.write(format!("d/k{number:02}.o"), fixture("b.o"));
        shell.write(format!("d/cut{number:02}.so"), &fixture("whole.so")[..200]);
    }
    let errors = errors(&shell, 2, "check d --arch 9.0");
    assert_eq!(errors.len(), 2, "{errors:?}");
    assert!(errors[1].contains("sm_90 is not covered in 12 places::"));
    assert!(errors[1].contains("k08.o") && errors[1].ends_with("%0Aand 3 more"));
}

#[test]
fn the_last_annotation_names_the_titles_that_do_not_fit() {
    let line = "check b.o --arch 50,52,60,61,70,75,90,100,103,110,120,121";
    let errors = errors(&Shell::new(), 1, line);
    assert_eq!(errors.len(), 10, "{errors:?}");
    assert!(errors[9].contains("3 more problems") && errors[9].contains("sm_121 is not covered"));
}
