//! The terminal interface, from outside: how long until the screen shows what was asked for.

#[path = "../../tests/it/pty.rs"]
#[allow(dead_code, reason = "the tests need more of it")]
mod pty;

use std::time::{Duration, Instant};

use pty::Pty;

use crate::measure::Bench;
use crate::workload::Generator;

const ROUNDS: usize = 15;

fn timed(pty: &mut Pty, keys: &str, text: &str) -> Duration {
    let began = Instant::now();
    pty.press(keys).sees(text);
    let time = began.elapsed();
    while pty.read(Duration::from_millis(60)) {}
    time
}

pub fn at_a_hundred_times_the_size() {
    let (bench, mut generator, sizes) = (Bench::new(), Generator::new(), [1000, 100_000]);
    for count in sizes {
        for number in 0..count {
            generator.skill(
                &bench.path(format!("src-{count}/{}", number / 1000)),
                &format!("skill-{number:06}"),
                &["SKILL.md"],
                500..3500,
            );
        }
        bench.run(&format!("export SKILLSTOW_HOME=home-{count}; skillstow add ./src-{count} --all --yes; skillstow accept --all --yes"));
    }
    let works = [
        "first frame with skills",
        "  after a change",
        "  with no cache",
        "  and with all columns",
        "moving the cursor",
        "typing after /",
    ];
    let mut times = [(); 2].map(|()| works.map(|_| Vec::new()));
    for round in 0..ROUNDS {
        for (count, [first, changed, cold, whole, moving, typing]) in sizes.iter().zip(&mut times) {
            let mut command = bench.command(env!("CARGO_BIN_EXE_skillstow"));
            command.args(["tui", "--home", &format!("home-{count}")]);
            let forget = format!("rm -f home-{count}/cache/ids-v1");
            let change = format!(
                "skillstow remove skill-{:06} --yes --home home-{count}",
                900 + round
            );
            for (before, list, is_warm) in [
                (&*forget, &mut *cold, false),
                (&change, changed, false),
                (":", first, true),
            ] {
                bench.run(before);
                let (began, mut pty) = (Instant::now(), Pty::start(&command, (120, 40)));
                pty.sees("skill-000030");
                list.push(began.elapsed());
                pty.sees("accepted");
                if is_warm {
                    whole.push(began.elapsed());
                    timed(&mut pty, "", "");
                    moving.push(timed(&mut pty, "j", " 2 of "));
                    typing.push(timed(&mut pty, "/7", "/7"));
                }
            }
        }
    }
    let [small, large] = times.map(|works| {
        works.map(|mut times| {
            times.sort();
            times[ROUNDS / 2]
        })
    });
    for ((work, small), large) in works.iter().zip(small).zip(large) {
        println!(
            "  {work:<34} {large:>9.1?}          {:>5.2}x  1,000 skills ({small:.1?})",
            large.as_secs_f64() / small.as_secs_f64()
        );
    }
}
