//! Reading architecture lists, spelt as build systems and people spell them.

use super::words::{self, Word};
use super::{Item, Spelling, nvcc, range};
use crate::arch::amd::AmdId;
use crate::arch::gpu::{Device, Gpu};
use crate::arch::hardware::Hardware;
use crate::arch::products;
use crate::arch::requirement::Requirement;
use crate::arch::target::Sm;
use crate::error::{Error, Result};

/// What `TORCH_CUDA_ARCH_LIST` expands each name to in PyTorch 2.16's `cpp_extension.py`.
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
    ("rubin", "10.7+ptx"),
];

/// Flags and commands whose values read the same without them.
const IGNORED_WORDS: &[&str] = &[
    "-gencode",
    "--generate-code",
    "--offload-arch",
    "--cuda-gpu-arch",
    "--amdgpu-target",
    "--action_env",
    "--repo_env",
    "export",
    "set",
];
const ARCH_FLAGS: &[&str] = &["-arch", "--gpu-architecture"];
const CODE_FLAGS: &[&str] = &["-code", "--gpu-code"];

/// What rocminfo prints before a target ID.
const AMD_TRIPLE: &str = "amdgcn-amd-amdhsa--";
const NATIVE: &str = "native";
const PTX_ENDING: &str = "+ptx";
const LONGEST_PRODUCT_NAME: usize = 16;

pub(super) fn names_native(text: &str) -> bool {
    words::split(text).is_ok_and(|words| words.iter().any(|word| without_ptx(&word.text) == NATIVE))
}

/// What `text` asks for. `native` stands for those GPUs, if there are any.
pub(super) fn items(text: &str, native: &[Gpu]) -> Result<Vec<Item>> {
    let words = words::split(text)?;
    let mut parser = Parser {
        rest: &words,
        items: Vec::new(),
        native,
        is_cmake: words
            .iter()
            .any(|word| word.text.ends_with("real") || word.text.ends_with("virtual")),
        has_code_flag: words
            .iter()
            .any(|word| CODE_FLAGS.contains(&word.text.as_str())),
        last_arch_flag: last_arch_flag(&words),
    };
    while !parser.rest.is_empty() {
        parser.read_next()?;
    }
    if parser.items.is_empty() {
        return Err(Error::invalid("the architecture list is empty"));
    }
    Ok(parser.items)
}

/// The virtual architecture of the last `-arch`, which may come before or after its `-code`.
fn last_arch_flag(words: &[Word]) -> Option<Sm> {
    let mut pairs = words.windows(2);
    let pair = pairs.rfind(|pair| ARCH_FLAGS.contains(&pair[0].text.as_str()))?;
    nvcc::virtual_arch(&pair[1].text)
}

fn without_ptx(word: &str) -> &str {
    word.strip_suffix(PTX_ENDING).unwrap_or(word)
}

struct Parser<'a> {
    rest: &'a [Word],
    items: Vec<Item>,
    native: &'a [Gpu],
    /// In CMake's lists, a bare number asks for PTX as well as machine code.
    is_cmake: bool,
    /// With `-code`, `-arch` only names the virtual architecture and emits nothing.
    has_code_flag: bool,
    last_arch_flag: Option<Sm>,
}

impl<'a> Parser<'a> {
    fn peek(&self, distance: usize) -> &'a str {
        self.rest.get(distance).map_or("", |word| &word.text)
    }

    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count.min(self.rest.len())..];
    }

    fn push(&mut self, requirement: Requirement, spelling: Spelling) {
        self.items.push(Item {
            requirement,
            spelling,
        });
    }

    fn push_label(&mut self, requirement: Requirement) {
        self.push(requirement, Spelling::Label);
    }

    /// Reads one flag, product, range or word.
    fn read_next(&mut self) -> Result<()> {
        let word = self.peek(0);
        if IGNORED_WORDS.contains(&word) {
            self.skip(1);
            return Ok(());
        }
        if self.read_nvcc_flag()? || self.read_bazel_group()? || self.read_range()? {
            return Ok(());
        }

        let name = without_ptx(word);
        if let Some((_, expansion)) = PYTORCH_NAMES.iter().find(|(known, _)| *known == name) {
            let ptx = if word == name || expansion.ends_with(PTX_ENDING) {
                ""
            } else {
                PTX_ENDING
            };
            self.items.extend(items(&format!("{expansion}{ptx}"), &[])?);
            self.skip(1);
        } else if let Some((gpu, length)) = self.longest_product() {
            self.push_gpu(&gpu, self.peek(length - 1))?;
            self.skip(length);
        } else if name == NATIVE && !self.native.is_empty() {
            for gpu in self.native {
                self.push_gpu(gpu, word)?;
            }
            self.skip(1);
        } else {
            self.read_target()?;
        }
        Ok(())
    }

    /// The product that the next words name, and how many they are.
    fn longest_product(&self) -> Option<(Gpu, usize)> {
        let mut longest = None;
        let mut name = String::new();
        for (index, word) in self.rest.iter().take(LONGEST_PRODUCT_NAME).enumerate() {
            name = format!("{name} {}", without_ptx(&word.text));
            // Punctuation may stand inside a name, but at either end it may mean something else.
            let is_punctuation = !word.text.contains(|c: char| c.is_ascii_alphanumeric());
            if is_punctuation && index == 0 {
                break;
            }
            if !is_punctuation && let Some(gpu) = products::find(&name) {
                longest = Some((gpu, index + 1));
            }
            if !word.is_continued() || word.text.ends_with(PTX_ENDING) {
                break;
            }
        }
        longest
    }

    /// Machine code for `gpu`, and PTX too if the `last_word` of its name asks for that.
    fn push_gpu(&mut self, gpu: &Gpu, last_word: &str) -> Result<()> {
        self.push(Requirement::from(gpu), Spelling::Bare);
        if last_word.ends_with(PTX_ENDING) {
            let Device::Nvidia(number) = gpu.0 else {
                return Err(Error::invalid(format!("{gpu} is AMD's, and has no PTX")));
            };
            self.push_label(Requirement::Ptx(Sm::plain(number)));
        }
        Ok(())
    }

    /// Reads `-arch`, `-code`, or the two halves of a `-gencode`, if one is next.
    fn read_nvcc_flag(&mut self) -> Result<bool> {
        let flag = self.peek(0);
        let read_value = match flag {
            "arch" => Self::read_gencode,
            "code" => Self::read_gencode_with_code_first,
            _ if ARCH_FLAGS.contains(&flag) => Self::read_arch_flag,
            _ if CODE_FLAGS.contains(&flag) => Self::read_code_flag,
            _ => return Ok(false),
        };
        if self.rest.len() == 1 {
            return Err(Error::invalid(format!("'{flag}' needs a value")));
        }
        self.skip(1);
        read_value(self)?;
        Ok(true)
    }

    /// A value that is no label, such as `native`, is left to be read as a word of the list.
    fn read_arch_flag(&mut self) -> Result<()> {
        let Some(value) = nvcc::label(self.peek(0)) else {
            return Ok(());
        };
        if self.has_code_flag {
            self.take_arch()?;
            return Ok(());
        }
        for image in nvcc::arch_alone(value) {
            self.push_label(image);
        }
        self.skip(1);
        Ok(())
    }

    fn read_code_flag(&mut self) -> Result<()> {
        let codes = self.take_codes();
        self.push_codes(self.last_arch_flag, codes);
        Ok(())
    }

    fn read_gencode(&mut self) -> Result<()> {
        let has_code =
            self.peek(1) == "code" && self.peek(2).contains(|c: char| c.is_ascii_digit());
        if !has_code {
            return Err(incomplete_gencode());
        }
        let arch = self.take_arch()?;
        self.skip(1);
        let codes = self.take_codes();
        self.push_codes(arch, codes);
        Ok(())
    }

    fn read_gencode_with_code_first(&mut self) -> Result<()> {
        let codes = self.take_codes();
        let mut arch = None;
        if self.peek(0) == "arch" && !codes.is_empty() {
            self.skip(1);
            arch = self.take_arch()?;
        }
        self.push_codes(arch, codes);
        Ok(())
    }

    /// Takes the architecture that some code is compiled from. nvcc refuses a real one there, which
    /// is asked for so that no target is lost.
    fn take_arch(&mut self) -> Result<Option<Sm>> {
        let word = self.peek(0);
        let label = nvcc::label(word).ok_or_else(incomplete_gencode)?;
        if label.is_machine_code() {
            self.push_label(label);
        }
        self.skip(1);
        Ok(nvcc::virtual_arch(word))
    }

    /// Takes labels for as long as commas join them.
    fn take_codes(&mut self) -> Vec<Requirement> {
        let mut codes = Vec::new();
        while let Some(code) = nvcc::label(self.peek(0)) {
            codes.push(code);
            let is_last = !self.rest[0].gap.starts_with(',');
            self.skip(1);
            if is_last {
                break;
            }
        }
        codes
    }

    fn push_codes(&mut self, arch: Option<Sm>, codes: Vec<Requirement>) {
        for code in codes {
            match arch {
                Some(arch) => self.push_label(nvcc::image(arch, code)),
                None => self.push_label(code),
            }
        }
    }

    /// Reads rules_cuda's `compute_61:compute_61,sm_61`, if that is next. It is one `-gencode`.
    fn read_bazel_group(&mut self) -> Result<bool> {
        let Some((arch, first)) = self.peek(0).split_once(':') else {
            return Ok(false);
        };
        let (Some(arch), Some(first)) = (nvcc::virtual_arch(arch), nvcc::label(first)) else {
            return Ok(false);
        };
        let has_more = self.rest[0].gap.starts_with(',');
        self.skip(1);

        let mut codes = vec![first];
        if has_more {
            codes.extend(self.take_codes());
        }
        self.push_codes(Some(arch), codes);
        Ok(true)
    }

    /// Reads `8.0-9.0`, `8.0 to 9.0` or `up to 9.0`, if one is next.
    fn read_range(&mut self) -> Result<bool> {
        let (ends, length) = if matches!(self.peek(1), "to" | "-" | "–") {
            let first = match self.peek(0) {
                "up" => Some(Hardware::all()[0].sm),
                word => range::end(word),
            };
            (first.zip(range::end(without_ptx(self.peek(2)))), 3)
        } else {
            (range::split(without_ptx(self.peek(0))), 1)
        };
        let Some((first, last)) = ends else {
            return Ok(false);
        };
        for number in range::members(first, last)? {
            self.push(Requirement::Machine(Sm::plain(number)), Spelling::Bare);
        }
        self.push_gpu(&Gpu::from_sm(last), self.peek(length - 1))?;
        self.skip(length);
        Ok(true)
    }

    /// Reads a word that names one target.
    fn read_target(&mut self) -> Result<()> {
        let current = &self.rest[0];
        let word = current.text.as_str();
        if matches!(word, "all" | "all-major" | "rapids" | "common" | "auto") {
            return Err(Error::invalid(format!(
                "'{word}' means different GPUs in each toolkit or release; \
                 list the architectures that it stands for"
            )));
        }
        let name = without_ptx(word);
        if let Some(id) = AmdId::parse(word.strip_prefix(AMD_TRIPLE).unwrap_or(word)) {
            self.push_label(Requirement::Amd(id));
        } else if let Some(number) = word.strip_prefix("lto") {
            self.push_label(Requirement::Lto(self.parse_sm(number)?));
        } else if let Some(number) = word.strip_prefix("tile") {
            self.push_label(Requirement::Tile(self.parse_sm(number)?));
        } else if let Some(number) = name
            .strip_prefix("compute")
            .or(strip_cmake_ending(name, "virtual"))
        {
            let sm = self.parse_sm(number)?;
            if current.is_for_tensorflow {
                self.push_label(Requirement::Machine(sm));
            }
            self.push_label(Requirement::Ptx(sm));
        } else if let Some(number) = name.strip_prefix("sm").or(strip_cmake_ending(name, "real")) {
            let sm = self.parse_sm(number)?;
            self.push_label(Requirement::Machine(sm));
            if word != name {
                self.push_label(Requirement::Ptx(sm));
            }
        } else {
            return self.read_number();
        }
        self.skip(1);
        Ok(())
    }

    /// Reads `86`, `8.6+PTX`, or PyTorch's `8.6(8.0)`, which is sm_86 compiled from compute_80.
    fn read_number(&mut self) -> Result<()> {
        let name = without_ptx(self.peek(0));
        let sm = self.parse_sm(name.strip_prefix("cc").unwrap_or(name))?;
        // Files do have such labels, so only a bare number is taken for a slip.
        let first = sm.suffix.first_sm();
        if sm.number < first {
            return Err(Error::invalid(format!(
                "there is no sm_{sm}: that suffix starts at sm_{first}"
            )));
        }
        self.push(Requirement::Machine(sm), Spelling::Bare);

        let mut ptx = vec![sm];
        if self.rest[0].gap == "("
            && let Some(arch) = Sm::parse(without_ptx(self.peek(1)))
            && self.peek(1).contains('.')
            && arch.number <= sm.number
        {
            ptx.push(arch);
            self.skip(1);
        }
        if self.is_cmake || self.peek(0).ends_with(PTX_ENDING) {
            for sm in ptx {
                self.push_label(Requirement::Ptx(sm));
            }
        }
        self.skip(1);
        Ok(())
    }

    /// Reads the `number` in the next word.
    fn parse_sm(&self, number: &str) -> Result<Sm> {
        Sm::parse(number.trim_start_matches(['_', '-'])).ok_or_else(|| self.not_an_architecture())
    }

    fn not_an_architecture(&self) -> Error {
        // A word without a digit is the start of a name, as in `RTX 4000`.
        let mut name = Vec::new();
        for word in self.rest.iter().take(LONGEST_PRODUCT_NAME) {
            name.push(word.text.as_str());
            if !word.is_continued() || word.text.contains(|c: char| c.is_ascii_digit()) {
                break;
            }
        }
        Error::invalid(format!(
            "'{}' is not an architecture, or a name of just one; \
             expected something like 8.6, sm_90a, compute_90, 90-real, h100 or gfx90a",
            name.join(" ")
        ))
    }
}

fn incomplete_gencode() -> Error {
    Error::invalid("-gencode needs both arch=compute_NN and code=")
}

/// `90` from `90-real` or `90_real`.
fn strip_cmake_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    name.strip_suffix(ending)?.strip_suffix(['-', '_'])
}
