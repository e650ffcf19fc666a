//! The C that nvcc includes in its host code. Its names and layout are the interface to nvcc's
//! stubs.

use crate::compat::flags::Arguments;

const EXTERN_C: &str = "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
const END_EXTERN_C: &str = "#ifdef __cplusplus\n}\n#endif\n";
const WORDS_PER_LINE: usize = 4;

const PRIVATE_WRAPPER: &str = "static const __fatBinC_Wrapper_t __fatDeviceText";
/// The device link finds a relocatable module's wrapper by its name.
const NAMED_WRAPPER: &str = "\
#undef __FATIDNAME_CORE
#undef __FATIDNAME
#define __FATIDNAME_CORE(x) __fatbinwrap##x
#define __FATIDNAME(x) __FATIDNAME_CORE(x)
extern const __fatBinC_Wrapper_t __FATIDNAME(__NV_MODULE_ID)";

pub(super) fn source(fatbin: &[u8], arguments: &Arguments) -> String {
    let is_relocatable = arguments.has("device-c");
    let section = if is_relocatable {
        "__nv_relfatbin"
    } else {
        ".nv_fatbin"
    };
    // With this, a source file's Tile code can stand beside its other code.
    let suffix = arguments.value("id-suffix").unwrap_or_default();
    let name = format!("fatbinData{suffix}");
    let (words, _) = fatbin.as_chunks();
    let words: Vec<_> = words
        .iter()
        .map(|word| format!("{:#018x}", u64::from_le_bytes(*word)))
        .collect();
    let data = if arguments.has("no-asm") {
        array(&name, &words)
    } else {
        assembly(&name, &words, section)
    };

    let wrapper = if is_relocatable {
        NAMED_WRAPPER.to_owned()
    } else {
        format!("{PRIVATE_WRAPPER}{suffix}")
    };
    let (version, linked) = if arguments.has("link") {
        (2, "(void**)__cudaPrelinkedFatbins")
    } else {
        (1, "0")
    };
    format!(
        "#ifndef __SKIP_INTERNAL_FATBINARY_HEADERS\n\
         #include \"fatbinary_section.h\"\n\
         #endif\n\
         #define __CUDAFATBINSECTION  \".nvFatBinSegment{suffix}\"\n\
         #define __CUDAFATBINDATASECTION  \"{section}\"\n\
         {data}{EXTERN_C}{wrapper} __attribute__ ((aligned (8))) \
         __attribute__ ((section (__CUDAFATBINSECTION)))= \n\
         \t{{ 0x466243b1, {version}, {name}, {linked} }};\n\
         #undef __CUDAFATBINDATASECTION\n\
         #undef __CUDAFATBINSECTION\n\
         {END_EXTERN_C}"
    )
}

fn array(name: &str, words: &[String]) -> String {
    let lines: Vec<_> = words
        .chunks(WORDS_PER_LINE)
        .map(|line| line.join("ull,") + "ull")
        .collect();
    let lines = lines.join(",\n");
    format!(
        "{EXTERN_C}\nstatic const unsigned long long {name}[] \
         __attribute__ ((section (__CUDAFATBINDATASECTION)))= {{{lines}\n}};\n\n{END_EXTERN_C}\n"
    )
}

fn assembly(name: &str, words: &[String], section: &str) -> String {
    let mut directives = vec![
        format!(r#".section {section}, \"a\""#),
        ".align 8".into(),
        format!("{name}:"),
    ];
    for line in words.chunks(WORDS_PER_LINE) {
        let separator = if line.len() == WORDS_PER_LINE {
            ","
        } else {
            ", "
        };
        directives.push(format!(".quad {}", line.join(separator)));
    }
    directives.push(".text".into());

    let mut text = String::from("asm(");
    for directive in directives {
        text += &format!("\n\"{directive}\\n\"");
    }
    let count = words.len();
    format!("{text});\n{EXTERN_C}extern const unsigned long long {name}[{count}];\n{END_EXTERN_C}")
}
