//! Whether the same code shares each copy of a variable.
//!
//! Each source file has its own copy of a static variable. Kernels that move to separate files keep
//! their code and its first value, but no longer see what the other, or the host, has written.

use std::collections::BTreeSet;

use super::sides::Sides;

/// The names of what uses one copy.
pub(super) type Users<'a> = BTreeSet<&'a str>;

/// Code that uses the variable in only one build is left out, since that is a change of its own.
pub(super) fn is_same(copies: &Sides<Vec<Users<'_>>>) -> bool {
    let all_users = copies.map(|copies| copies.iter().flatten().copied().collect::<Users<'_>>());
    let lasting = &all_users.old & &all_users.new;
    let groups = copies.map(|copies| {
        let mut groups: Vec<_> = copies.iter().map(|users| users & &lasting).collect();
        groups.sort();
        groups
    });
    lasting.is_empty() || groups.old == groups.new
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Copies are parted by `|`.
    fn shares_alike(old: &str, new: &str) -> bool {
        is_same(&Sides { old, new }.map(|text| {
            let copies = text.split('|');
            copies
                .map(|users| users.split_whitespace().collect())
                .collect()
        }))
    }

    #[test]
    fn kernels_keep_their_company() {
        assert!(shares_alike("a b|c", "c|a b"));
        assert!(!shares_alike("a b", "a|b"));
        assert!(!shares_alike("a b|c", "a|b c"));
    }

    #[test]
    fn a_copy_without_kernels_counts_only_beside_one_with_them() {
        // The host may write to the copy that the kernel has left.
        assert!(!shares_alike("a", "|a"));
        assert!(shares_alike("", "||"));
    }

    #[test]
    fn a_new_kernel_is_no_change_to_the_variable() {
        assert!(shares_alike("a|b", "a new|b"));
    }
}
