//! Timing whole processes, in turn, so that drift in the machine hits all sides alike.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wait4::Wait4 as _;

/// A scratch folder. By default it is on the disk that builds are on, since `/tmp` may be in memory.
pub struct Bench {
    folder: TempDir,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: Duration,
    /// Of the largest process, in bytes.
    pub memory: u64,
    /// By all its processes, in bytes. Only Linux tells.
    pub written: Option<u64>,
}

impl Bench {
    pub fn new() -> Self {
        let parent = std::env::var_os("SKILLSTOW_BENCH_DIR")
            .unwrap_or_else(|| env!("CARGO_TARGET_TMPDIR").into());
        Self {
            folder: tempfile::tempdir_in(parent).unwrap(),
        }
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    /// A program that runs here, with the skillstow under test on `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_skillstow")).parent().unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear();
        command.env(
            "PATH",
            format!("{}:{}", ours.display(), std::env::var("PATH").unwrap()),
        );
        command
            .env("HOME", self.path("user"))
            .env("SKILLSTOW_HOME", self.path("home"));
        command
    }

    pub fn run(&self, script: &str) -> Sample {
        let mut command = self.command("sh");
        command
            .args(["-ec", script])
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command.stderr(
            fs_err::File::create(self.path("stderr"))
                .unwrap()
                .into_file(),
        );
        let (written_before, began) = (bytes_written(), Instant::now());
        let ended = command.spawn().unwrap().wait4().unwrap();
        assert!(
            ended.status.success(),
            "{script}\n{}",
            fs_err::read_to_string(self.path("stderr")).unwrap()
        );
        let time = began.elapsed();
        let written = bytes_written()
            .zip(written_before)
            .map(|(after, before)| after - before);
        Sample {
            time,
            memory: ended.rusage.maxrss,
            written,
        }
    }

    /// The median time and greatest memory of each script, after one round to warm up.
    /// `prepare` runs untimed before each, and `$ROUND` is different for each.
    pub fn in_turn(&self, rounds: usize, prepare: &str, scripts: &[&str]) -> Vec<Sample> {
        let mut samples = vec![Vec::new(); scripts.len()];
        for round in 0..=rounds {
            for (index, script) in scripts.iter().enumerate() {
                let with_round = |script: &str| format!("ROUND={round}-{index}; {script}");
                self.run(&with_round(prepare));
                samples[index].extend(Some(self.run(&with_round(script))).filter(|_| round > 0));
            }
        }
        let summarize = |mut samples: Vec<Sample>| {
            samples.sort_by_key(|sample| sample.time);
            Sample {
                memory: samples.iter().map(|sample| sample.memory).max().unwrap(),
                ..samples[samples.len() / 2]
            }
        };
        samples.into_iter().map(summarize).collect()
    }
}

pub fn report(work: &str, ours: Sample, against: &str, baseline: Sample) {
    let ratio = ours.time.as_secs_f64() / baseline.time.as_secs_f64();
    println!(
        "  {work:<34} {:>9.1?} {:>4} MB  {ratio:>5.2}x  {against} ({:.1?})",
        ours.time,
        ours.memory / 1_000_000,
        baseline.time
    );
}

/// By this process and the children that it has waited for.
fn bytes_written() -> Option<u64> {
    let counters = fs_err::read_to_string("/proc/self/io").ok()?;
    counters
        .lines()
        .find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
}

/// Whether a program is on `PATH`. It says so if not.
pub fn has(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap();
    let is_found = std::env::split_paths(&path).any(|folder| folder.join(program).exists());
    if !is_found {
        println!("  skipped: `{program}` is not on PATH");
    }
    is_found
}
