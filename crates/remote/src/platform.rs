//! Which executables a host can run.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    system: String,
    architecture: String,
}

impl Platform {
    fn new(system: &str, architecture: &str) -> Self {
        let architecture = match architecture {
            "amd64" => "x86_64",
            "arm64" => "aarch64",
            arm if arm.starts_with("armv") => "arm",
            other => other,
        };
        let system = if system == "Darwin" { "macOS" } else { system };
        Self { system: system.into(), architecture: architecture.into() }
    }

    /// From what `uname -sm` prints.
    pub fn from_uname(text: &str) -> Self {
        let (system, architecture) = text.split_once(' ').unwrap_or((text, ""));
        Self::new(system, architecture)
    }

    /// From the first 20 bytes of an ELF or Mach-O file. Nothing for anything else, such as a script
    /// or a universal binary: only running it can tell.
    pub fn of_executable(header: &[u8]) -> Option<Self> {
        let (system, architecture) = match header {
            [0x7f, b'E', b'L', b'F', ..] => match header.get(18..20)? {
                [0x3e, 0] => ("Linux", "x86_64"),
                [0xb7, 0] => ("Linux", "aarch64"),
                [0x28, 0] => ("Linux", "arm"),
                [0xf3, 0] => ("Linux", "riscv64"),
                _ => return None,
            },
            [0xcf, 0xfa, 0xed, 0xfe, 0x07, 0, 0, 1, ..] => ("macOS", "x86_64"),
            [0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 1, ..] => ("macOS", "aarch64"),
            _ => return None,
        };
        Some(Self::new(system, architecture))
    }

    /// An unknown one may be: it only means that `uname` is missing.
    pub fn is_supported(&self) -> bool {
        matches!(&self.system[..], "Linux" | "macOS" | "")
    }

    pub fn can_run(&self, built_for: &Self) -> bool {
        self == built_for || self.system.is_empty()
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(format!("{} {}", self.system, self.architecture).trim())
    }
}

/// Whether one release, such as "0.9.1", came before another.
pub fn is_older(one: &str, other: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
    };
    numbers(one) < numbers(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uname_and_headers_agree() {
        let apple = Platform::of_executable(&[0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 1]).unwrap();
        assert!(Platform::from_uname("Darwin arm64").can_run(&apple));
        assert!(!Platform::from_uname("Linux aarch64").can_run(&apple));
        assert!(!Platform::from_uname("FreeBSD amd64").is_supported());
        assert_eq!(Platform::of_executable(b"\x7fELF"), None);
    }
}
