//! Architecture lists, spelt as build systems and people spell them.

use std::fmt;

use super::amd::AmdId;
use super::{Device, Gpu, Sm, Suffix, gpus, runs_on};
use crate::error::{Error, Result};

/// One thing that a list asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requirement {
    Machine(Sm),
    Ptx(Sm),
    Lto(Sm),
    Amd(AmdId),
}

impl Requirement {
    /// The GPU that the requirement is named after.
    pub fn gpu(&self) -> Gpu {
        match self {
            Self::Machine(sm) | Self::Ptx(sm) | Self::Lto(sm) => Gpu::from_sm(sm.number),
            Self::Amd(id) => Gpu(Device::Amd(id.clone())),
        }
    }

    /// Every GPU that it stands for: several for a family or a generic target.
    pub fn gpus(&self) -> Vec<Gpu> {
        match self {
            Self::Machine(sm) | Self::Ptx(sm) if sm.suffix == Suffix::Family => {
                runs_on::family(sm.number)
                    .into_iter()
                    .map(Gpu::from_sm)
                    .collect()
            }
            Self::Amd(id) => id
                .members()
                .into_iter()
                .map(|id| Gpu(Device::Amd(id)))
                .collect(),
            _ => vec![self.gpu()],
        }
    }

    /// The compiler flag that meets it.
    pub fn flag(&self) -> String {
        match self {
            Self::Machine(sm) | Self::Ptx(sm) | Self::Lto(sm) => {
                // sm_21 is the one GPU without a virtual architecture of its own.
                let virtual_sm = if sm.number == 21 { Sm::plain(20) } else { *sm };
                format!("-gencode arch=compute_{virtual_sm},code={self}")
            }
            Self::Amd(id) => format!("--offload-arch={id}"),
        }
    }
}

impl From<&Gpu> for Requirement {
    fn from(gpu: &Gpu) -> Self {
        match &gpu.0 {
            Device::Nvidia(number) => Self::Machine(Sm::plain(*number)),
            Device::Amd(id) => Self::Amd(id.clone()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(sm) => write!(f, "sm_{sm}"),
            Self::Ptx(sm) => write!(f, "compute_{sm}"),
            Self::Lto(sm) => write!(f, "lto_{sm}"),
            Self::Amd(id) => id.fmt(f),
        }
    }
}

/// How a list was read: `machine code for 8.0, 12.0; PTX for 12.0`.
pub fn describe(requirements: &[Requirement]) -> String {
    let mut groups = [
        ("machine code", vec![]),
        ("PTX", vec![]),
        ("LTO-IR", vec![]),
        ("AMD code", vec![]),
    ];
    for requirement in requirements {
        match requirement {
            Requirement::Machine(sm) => groups[0].1.push(sm.dotted()),
            Requirement::Ptx(sm) => groups[1].1.push(sm.dotted()),
            Requirement::Lto(sm) => groups[2].1.push(sm.dotted()),
            Requirement::Amd(id) => groups[3].1.push(id.to_string()),
        }
    }
    let used = groups.iter().filter(|(_, names)| !names.is_empty());
    used.map(|(kind, names)| format!("{kind} for {}", names.join(", ")))
        .collect::<Vec<_>>()
        .join("; ")
}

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

/// One word of a list, with what it asks for.
#[derive(Clone, Debug)]
pub struct Item {
    pub requirement: Requirement,
    /// Whether the word gave only a number or a product, and no kind of image.
    pub is_bare: bool,
}

/// Reads a list into its requirements, without repeats.
pub fn parse(text: &str) -> Result<Vec<Requirement>> {
    let mut requirements = Vec::new();
    for item in items(text)? {
        if !requirements.contains(&item.requirement) {
            requirements.push(item.requirement);
        }
    }
    Ok(requirements)
}

pub fn items(text: &str) -> Result<Vec<Item>> {
    let words = words(text);
    let is_cmake = words
        .iter()
        .any(|word| word.ends_with("real") || word.ends_with("virtual"));
    let mut reader = Reader {
        items: Vec::new(),
        is_cmake,
    };
    let mut rest = words.iter().map(String::as_str).peekable();
    // `-arch` names the virtual architecture alone when `-code` says what to emit.
    let has_code_flag = words
        .iter()
        .any(|word| matches!(word.as_str(), "-code" | "--gpu-code"));
    while let Some(word) = rest.next() {
        match word {
            "-gencode" | "--generate-code" | "code" | "-code" | "--gpu-code" | "--offload-arch"
            | "--cuda-gpu-arch" | "compute_cap" | "export" => {}
            "arch" | "-arch" | "--gpu-architecture" => {
                let value = rest
                    .next()
                    .ok_or_else(|| Error::new(format!("'{word}' needs a value")))?;
                match (word, Sm::from_label(value)) {
                    ("arch", Some(_)) if rest.peek() == Some(&"code") => {}
                    ("arch", _) => {
                        return Err(Error::new("-gencode needs both arch=compute_NN and code="));
                    }
                    (_, Some(_)) if has_code_flag => {}
                    (_, Some(sm)) if value.starts_with("sm_") => reader.arch_shorthand(sm)?,
                    _ => reader.word(value)?,
                }
            }
            _ if is_variable_name(word) => {}
            _ => reader.word(word)?,
        }
    }
    if reader.items.is_empty() {
        return Err(Error::new("the architecture list is empty"));
    }
    Ok(reader.items)
}

/// The names that a list is often pasted with, as in `TORCH_CUDA_ARCH_LIST="8.0"`.
fn is_variable_name(word: &str) -> bool {
    [
        "arch_list",
        "architectures",
        "cudaarchs",
        "_targets",
        "rocm_arch",
    ]
    .iter()
    .any(|ending| word.contains(ending))
}

fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let without_comments = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let is_separator = |c: char| c.is_whitespace() || ",;='\"`[](){}\\\u{feff}“”‘’".contains(c);
    let mut words: Vec<String> = Vec::new();
    for word in without_comments
        .flat_map(|line| line.split(is_separator))
        .filter(|word| !word.is_empty())
    {
        match words.last_mut() {
            // `9.0 + PTX` and `RTX 4090` are one word each.
            Some(last) if word.starts_with('+') || (word == "ptx" && last.ends_with('+')) => {
                last.push_str(word)
            }
            Some(last) if matches!(last.as_str(), "rtx" | "gtx" | "rx" | "jetson") => {
                last.push_str(word)
            }
            _ => words.push(word.to_owned()),
        }
    }
    words
}

struct Reader {
    items: Vec<Item>,
    is_cmake: bool,
}

impl Reader {
    fn push(&mut self, requirement: Requirement, is_bare: bool) -> Result<()> {
        if let Requirement::Machine(sm) | Requirement::Ptx(sm) | Requirement::Lto(sm) = requirement
        {
            let first = match sm.suffix {
                Suffix::Plain => 0,
                Suffix::Specific => 90,
                Suffix::Family => 100,
            };
            if sm.number < first {
                return Err(Error::new(format!(
                    "there is no {requirement}: that suffix starts at sm_{first}"
                )));
            }
        }
        self.items.push(Item {
            requirement,
            is_bare,
        });
        Ok(())
    }

    /// `-arch=sm_90a` emits the cubin, its PTX, and plain PTX too.
    fn arch_shorthand(&mut self, sm: Sm) -> Result<()> {
        self.push(Requirement::Machine(sm), false)?;
        self.push(Requirement::Ptx(Sm::plain(sm.number)), false)?;
        self.push(Requirement::Ptx(sm), false)
    }

    fn word(&mut self, word: &str) -> Result<()> {
        if matches!(word, "all" | "all-major" | "rapids" | "common") {
            let why = "means different GPUs in each toolkit or release; list the architectures that it stood for";
            return Err(Error::new(format!("'{word}' {why}")));
        }
        let name = word.strip_suffix("+ptx").unwrap_or(word);
        if let Some((_, expansion)) = PYTORCH_NAMES.iter().find(|(known, _)| *known == name) {
            return items(expansion)?
                .into_iter()
                .try_for_each(|item| self.push(item.requirement, item.is_bare));
        }
        if let Some(id) = AmdId::parse(word).or_else(|| AmdId::by_product(word)) {
            return self.push(Requirement::Amd(id), false);
        }
        let unknown = || {
            let examples =
                "expected something like 8.6, sm_90a, compute_90, 90-real, h100 or gfx90a";
            Error::new(format!("'{word}' is not an architecture; {examples}"))
        };
        let number =
            |text: &str| Sm::parse(text.trim_start_matches(['_', '-'])).ok_or_else(unknown);
        let ending = |ending: &str| {
            name.strip_suffix(ending)
                .and_then(|rest| rest.strip_suffix(['-', '_']))
        };
        let adds_ptx = name != word;
        if let Some(rest) = name.strip_prefix("compute").or_else(|| ending("virtual")) {
            return self.push(Requirement::Ptx(number(rest)?), false);
        }
        if let Some(rest) = name.strip_prefix("lto") {
            return self.push(Requirement::Lto(number(rest)?), false);
        }
        let (sm, is_bare, adds_ptx) =
            if let Some(rest) = name.strip_prefix("sm").or_else(|| ending("real")) {
                (number(rest)?, false, adds_ptx)
            } else if let Some(sm) = gpus::by_product(name) {
                (Sm::plain(sm), true, adds_ptx)
            } else {
                (
                    number(name.strip_prefix("cc").unwrap_or(name))?,
                    true,
                    adds_ptx || self.is_cmake,
                )
            };
        self.push(Requirement::Machine(sm), is_bare)?;
        if adds_ptx {
            self.push(Requirement::Ptx(sm), false)
        } else {
            Ok(())
        }
    }
}
