use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(ROOT).join("tests/fixtures").join(name)).unwrap()
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn snapshot(&self, name: &str, line: &str) {
        let Self {
            status,
            stdout,
            stderr,
        } = self;
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(Path::new(ROOT).join("snapshots"));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| {
            insta::assert_snapshot!(
                name,
                format!("$ fatbin {line}\n{stdout}--- stderr\n{stderr}--- status {status}")
            )
        });
    }
}

/// A scratch directory that holds a copy of the fixtures, and in which commands run.
pub struct Shell(TempDir);

/// Splits at spaces, except between single quotes.
pub fn words(line: &str) -> Vec<String> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(|(index, part)| {
            if index % 2 == 1 {
                vec![part.into()]
            } else {
                part.split_whitespace().map(String::from).collect()
            }
        })
        .collect()
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        for entry in std::fs::read_dir(Path::new(ROOT).join("tests/fixtures"))
            .unwrap()
            .map(Result::unwrap)
        {
            if entry.path().is_file() {
                std::fs::copy(entry.path(), shell.path(entry.file_name())).unwrap();
            }
        }
        shell
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Removes a file or a directory, if it is there.
    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        if path.is_dir() {
            std::fs::remove_dir_all(path).unwrap();
        } else if path.exists() {
            std::fs::remove_file(path).unwrap();
        }
    }

    /// Puts a shell script on the `PATH` that commands see.
    #[cfg(unix)]
    pub fn install(&self, name: &str, script: &str) {
        use std::os::unix::fs::PermissionsExt;

        let path = format!("bin/{name}");
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.path(path), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The program, with none of NVIDIA's tools in reach.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fatbin"));
        command
            .current_dir(&self.0)
            .args(arguments)
            .env_clear()
            .env("PATH", self.path("bin"))
            .env("CUDA_HOME", self.path("cuda"))
            .env("FATBIN_CUDA_HOMES", self.path("usr/local/cuda"))
            .env("TMPDIR", self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Self::finish(self.command(words(line)))
    }

    /// The same, as on a terminal of this width.
    pub fn run_in_columns(&self, columns: usize, line: &str) -> Run {
        let mut command = self.command(words(line));
        command.env("FATBIN_WIDTH", columns.to_string());
        Self::finish(command)
    }

    fn finish(mut command: Command) -> Run {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run {
            status: output.status.code().unwrap(),
            stdout,
            stderr,
        }
    }

    /// Everything that the command printed, once it has ended with `status`.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(
            run.status, status,
            "fatbin {line}\n{}{}",
            run.stdout, run.stderr
        );
        run.stdout + &run.stderr
    }

    #[track_caller]
    pub fn says(&self, status: i32, line: &str, phrases: &[&str]) {
        let printed = self.expect(status, line);
        for phrase in phrases {
            assert!(
                printed.contains(phrase),
                "fatbin {line} does not say {phrase:?}:\n{printed}"
            );
        }
    }

    #[track_caller]
    pub fn json(&self, status: i32, line: &str) -> Value {
        let run = self.run(&format!("{line} --json"));
        assert_eq!(
            run.status, status,
            "fatbin {line}\n{}{}",
            run.stdout, run.stderr
        );
        serde_json::from_str(&run.stdout).unwrap()
    }

    /// The values of `keys` in each row of the list `rows`, joined by `/` within a row and by
    /// spaces between rows.
    #[track_caller]
    pub fn column(&self, status: i32, line: &str, rows: &str, keys: &str) -> String {
        let plain = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
        let row = |row: &Value| {
            keys.split('/')
                .map(|key| plain(&row[key]))
                .collect::<Vec<_>>()
                .join("/")
        };
        self.json(status, line)[rows]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn archs(&self, path_and_flags: &str) -> String {
        self.column(0, &format!("list {path_and_flags}"), "images", "arch")
    }

    /// Records the command, its status and both streams under `snapshots/`.
    pub fn snapshot(&self, name: &str, line: &str) {
        self.run(line).snapshot(name, line);
    }

    pub fn compile(&self, arguments: &str) {
        assert!(
            std::process::Command::new("cc")
                .args(words(arguments))
                .current_dir(&self.0)
                .status()
                .unwrap()
                .success()
        );
    }
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        writer
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        std::io::Write::write_all(&mut writer, content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The row of a `RECORD` for a file with this content.
pub fn record_row(name: &str, content: &[u8]) -> String {
    let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(content));
    format!("{name},sha256={hash},{}", content.len())
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn ar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let member = |(name, content): &(&str, &[u8])| {
        [
            format!("{:<48}{:<10}`\n", format!("{name}/"), content.len()).as_bytes(),
            content,
            &b"\n"[..content.len() % 2],
        ]
        .concat()
    };
    b"!<arch>\n"
        .iter()
        .copied()
        .chain(members.iter().flat_map(member))
        .collect()
}

/// `bytes` with `patch` written `distance` after the first `marker`.
pub fn patched(mut bytes: Vec<u8>, marker: &[u8], distance: usize, patch: &[u8]) -> Vec<u8> {
    let start = bytes
        .windows(marker.len())
        .position(|window| window == marker)
        .unwrap()
        + distance;
    bytes[start..start + patch.len()].copy_from_slice(patch);
    bytes
}

pub const FATBIN_MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];
