//! What a PTX instruction can do, by its name and modifiers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Instruction {
    /// It can write to global memory.
    Write,
    Trap,
    MatrixMultiply,
    Harmless,
    /// New releases add stores, so an instruction that is not listed is not trusted.
    Unknown,
}

pub(super) fn classify(name: &[u8], modifiers: &[&[u8]]) -> Instruction {
    let write_if = |writes| {
        if writes {
            Instruction::Write
        } else {
            Instruction::Harmless
        }
    };
    let operation = modifiers.first().copied().unwrap_or_default();
    match (name, operation) {
        (b"st" | b"atom" | b"red", _) | (b"wmma", b".store") | (b"tensormap", b".replace") => {
            write_if(matches!(
                first_state_space(modifiers),
                None | Some(b".global")
            ))
        }
        (b"sust" | b"sured", _) | (b"tensormap", b".cp_fenceproxy") => Instruction::Write,
        (b"multimem", _) => write_if(operation != b".ld_reduce"),
        // A copy names its destination first.
        (b"cp", _) => write_if(
            first_state_space(modifiers) == Some(b".global")
                && !modifiers.contains(&&b".prefetch"[..]),
        ),
        (b"trap" | b"brkpt", _) => Instruction::Trap,
        (b"mma", _) | (b"wmma" | b"tcgen05", b".mma") | (b"wgmma", b".mma_async") => {
            Instruction::MatrixMultiply
        }
        _ if is_harmless(name) => Instruction::Harmless,
        _ => Instruction::Unknown,
    }
}

/// Whether any instruction among these tokens can write to global memory.
pub(crate) fn has_write(tokens: &[&[u8]]) -> bool {
    let mut words = tokens.chunk_by(|_, next| next.starts_with(b"."));
    words.any(|word| classify(word[0], &word[1..]) == Instruction::Write)
}

/// `None` for a generic address, which may be a global one.
fn first_state_space<'a>(modifiers: &[&'a [u8]]) -> Option<&'a [u8]> {
    let is_state_space =
        |modifier: &&[u8]| matches!(*modifier, b".global" | b".shared" | b".local" | b".param");
    modifiers.iter().copied().find(is_state_space)
}

#[rustfmt::skip]
fn is_harmless(name: &[u8]) -> bool {
    matches!(
        name,
        // Arithmetic.
        b"abs" | b"add" | b"addc" | b"copysign" | b"cos" | b"div" | b"dp2a" | b"dp4a" | b"ex2"
        | b"fma" | b"lg2" | b"mad" | b"mad24" | b"madc" | b"max" | b"min" | b"mul" | b"mul24"
        | b"neg" | b"rcp" | b"rem" | b"rsqrt" | b"sad" | b"sin" | b"sqrt" | b"sub" | b"subc"
        | b"tanh" | b"testp"
        // Bits and comparisons.
        | b"and" | b"bfe" | b"bfi" | b"bfind" | b"bmsk" | b"brev" | b"clz" | b"cnot" | b"fns"
        | b"lop3" | b"not" | b"or" | b"popc" | b"prmt" | b"selp" | b"set" | b"setp" | b"shf"
        | b"shl" | b"shr" | b"slct" | b"szext" | b"xor"
        // Moves, conversions and loads.
        | b"alloca" | b"createpolicy" | b"cvt" | b"cvta" | b"getctarank" | b"isspacep" | b"ld"
        | b"ldu" | b"mapa" | b"mov" | b"prefetch" | b"prefetchu" | b"shfl" | b"stackrestore"
        | b"stacksave" | b"suld" | b"suq" | b"tex" | b"tld4" | b"txq"
        // Control and synchronisation.
        | b"activemask" | b"bar" | b"barrier" | b"bra" | b"brx" | b"elect" | b"exit" | b"fence"
        | b"griddepcontrol" | b"match" | b"mbarrier" | b"membar" | b"nanosleep" | b"pmevent"
        | b"redux" | b"ret" | b"setmaxnreg" | b"vote"
        // Matrices in registers, shared memory and tensor memory.
        | b"ldmatrix" | b"movmatrix" | b"stmatrix" | b"tcgen05" | b"wgmma" | b"wmma"
    )
}

#[cfg(test)]
mod tests {
    use super::super::tokens::Tokens;
    use super::*;

    fn writes(instruction: &str) -> bool {
        let tokens: Vec<_> = Tokens::new(instruction.as_bytes()).collect();
        classify(tokens[0], &tokens[1..]) == Instruction::Write
    }

    #[test]
    fn a_generic_address_may_be_a_global_one() {
        assert!(writes("st.volatile.u32"));
        assert!(!writes("st.shared::cta.u32"));
    }

    #[test]
    fn a_copy_writes_only_if_its_destination_is_global() {
        assert!(writes("cp.async.bulk.tensor.2d.global.shared::cta"));
        assert!(!writes("cp.async.bulk.tensor.2d.shared::cluster.global"));
        assert!(!writes("cp.async.bulk.prefetch.L2.global"));
    }
}
