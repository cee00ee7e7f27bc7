//! Both JSON reference streams on three brokers, under seeded faults of brokers and network.

mod apps;
mod cluster;
mod faults;
mod ledger;
mod memory;
mod news;
mod relay;
mod report;
mod rig;
mod sensors;
mod traffic;

use std::time::{Duration, Instant};

use apps::{App, ROLES, Role};
use cluster::{BROKERS, Cluster};
use faults::{Dealer, Kind};
use memory::Memory;
use report::CatchUps;
pub use report::Report;
use rig::{Outcome, Rig};
use traffic::Traffic;

use crate::gdelt::format_time;
use crate::{now_millis, repository};

const CALM: Duration = Duration::from_secs(5);

/// Soaks the news and sensor streams. The apps' logs are left in target/soak.
#[derive(clap::Parser)]
#[command(after_help = "scripts/soak also takes --profile=NAME, the build: release by default.")]
pub struct Soak {
    /// No fault begins after so long.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=news::MOST_MINUTES))]
    minutes: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The kinds of fault, which take turns.
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "leader-change,partition,partition,lost-broker,partition,partition"
    )]
    faults: Vec<Kind>,
    /// Another option for an app. With news.dedup.inactivity-gap=1, the audit should fail.
    #[arg(long, value_name = "STREAM.LABEL.OPTION=VALUE", value_parser = app_option)]
    with: Vec<(usize, String)>,
}

impl Soak {
    pub fn run(&self) -> Report {
        let mut rig = self.set_up();
        let mut catch_ups = CatchUps::from_iter(self.faults.iter().map(|kind| (*kind, vec![])));
        let outcome = self.disturb(&mut rig, &mut catch_ups);
        rig.traffic.iter_mut().for_each(Traffic::stop_feeding);
        let breakdown = outcome.and_then(|()| rig.drain()).err();
        if let Some(reason) = &breakdown {
            // Now, because an audit of a broken cluster can panic.
            note(reason);
            // So that what a sound stream has under way does not count as lost.
            std::thread::sleep(CALM);
        }

        let Rig { traffic: [news, sensors], apps, cluster, .. } = &mut rig;
        let row = |app: &mut App| (app.name.clone(), Memory::of(&app.memory), app.recoveries());
        let report = Report {
            breakdown,
            catch_ups,
            news: news::audit(news, &cluster.kafka),
            sensors: sensors.ledger().audit(),
            apps: apps.iter_mut().map(row).collect(),
            fragile_topics: cluster.fragile_topics(),
        };
        if !report.failures().is_empty() {
            cluster.kafka.keep_as_evidence();
            note("the logs are in target/soak and target/kafka/soak-*");
        }
        report
    }

    fn set_up(&self) -> Rig {
        // The apps' folders are beside the logs, which are hard links into them.
        let logs = repository("target/soak");
        std::fs::create_dir_all(&logs).unwrap();
        tempfile::env::override_temp_dir(&logs).unwrap();

        note(format_args!("starting {BROKERS} brokers, with seed {}", self.seed));
        let (cluster, feed) = (Cluster::start(ROLES.len()), news::Feed::serve());
        let apps = Vec::from_iter(ROLES.iter().enumerate().map(|(index, role)| {
            let given = self.with.iter().filter(|(app, _)| *app == index);
            let mut options = Vec::from_iter(given.map(|(_, option)| option.clone()));
            if role.name() == "news.gdelt" {
                options.extend(feed.options());
            }
            App::start(role, &cluster.address_for(index), &options, &logs)
        }));
        let process = |name: &str| &apps.iter().find(|app| app.name == name).unwrap().process;
        let traffic = [
            feed.start(&cluster.kafka, self.seed),
            sensors::start(process("sensors.http"), process("sensors.log")),
        ];
        Rig::new(cluster, apps, traffic)
    }

    fn disturb(&self, rig: &mut Rig, catch_ups: &mut CatchUps) -> Outcome {
        rig.catch_up()?;
        let end = Instant::now() + Duration::from_secs(60 * self.minutes);
        let mut dealer = Dealer::new(self.seed);
        for kind in self.faults.iter().cycle() {
            rig.pass(CALM)?;
            if Instant::now() > end {
                break;
            }
            let fault = dealer.deal(*kind);
            note(&fault);
            let took = rig.suffer(&fault).and_then(|()| rig.catch_up());
            let took = took.map_err(|reason| format!("{fault}: {reason}"))?;
            note(format_args!("  over, and caught up in {took:.1?}"));
            catch_ups.entry(*kind).or_default().push(took);
        }
        Ok(())
    }
}

/// The index of the app, and its option.
fn app_option(text: &str) -> Result<(usize, String), String> {
    let of = |(index, role): (usize, &Role)| {
        Some((index, text.strip_prefix(&(role.name() + "."))?.into()))
    };
    let names = || ROLES.each_ref().map(Role::name).join(", ");
    ROLES.iter().enumerate().find_map(of).ok_or_else(|| format!("begin with one of {}", names()))
}

fn note(text: impl std::fmt::Display) {
    eprintln!("{} {text}", time_of_day());
}

/// In UTC, as in the apps' logs.
fn time_of_day() -> String {
    format_time(now_millis(), "%T")
}
