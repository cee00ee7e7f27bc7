//! From a stream to the values with which the Helm chart runs it.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use ferroflow_app::Shape;
use ferroflow_dsl as dsl;
use ferroflow_kafka::{BINDER, InputBinding};
use ferroflow_properties::{Group, Launch, value};
use ferroflow_runtime::{
    Definition, Names, Plan, SERVER, STEP_GROUPS, STREAM_NAME, StepDefinition,
};
use serde_json::{Map, Value, json};

use crate::dataflow::is_kubernetes_name;
use crate::{catalog, stream, yaml};

pub const HELP: &str = "\
Flags:
  --fused      Runs the whole stream in one Deployment, not one for each app
  --schedule=CRON
               Runs it fused as a CronJob, which catches up and exits each time
  --unchecked  Does not build the apps, whose files or variables may exist only in their pods

--name, --brokers and other properties are those of `ferroflow run`.";

const CHART_MEGABYTES: usize = 512;
const ENGINE_MEGABYTES: usize = 192;

/// Properties as they were written, so that a placeholder is expanded in the pod and not here.
type Written<'a> = Vec<(&'a str, &'a str)>;

pub fn write(arguments: Vec<String>) -> Result<String, String> {
    let (text, mut properties) = stream::split_arguments(arguments)?;
    let schedule = stream::take_value(&mut properties, "--schedule");
    let is_fused = stream::take_switch(&mut properties, "--fused") || schedule.is_some();
    let is_checked = !stream::take_switch(&mut properties, "--unchecked");
    let text = stream::trimmed(&text);
    // This machine's variables and files do not reach the pods, so they count for nothing.
    let properties = Vec::from_iter(properties.iter().map(String::as_str));
    let definition = stream::define(text, &Launch::of_args(&properties))?;
    let written = dsl::parse(text, None).map_err(|error| error.to_string())?;
    refuse_standard_streams(&definition)?;
    let name = name(&definition, is_checked)?;

    let (brokers, shared): (Written, Written) = properties
        .iter()
        .map(|property| property.trim_start_matches('-'))
        .map(|property| property.split_once('=').unwrap_or((property, "true")))
        .filter(|(key, _)| *key != STREAM_NAME)
        .partition(|(key, _)| declares(&BINDER, key));
    let parts = Parts {
        names: Names { stream: name.clone(), group: None },
        definition: &definition,
        written: &written,
        shared,
    };
    let mut stream = match is_fused {
        true => json!({"fused": parts.fused(text)?}),
        false => json!({"apps": parts.apps()?}),
    };
    if let Some(schedule) = schedule {
        stream["fused"]["schedule"] = schedule.into();
    }
    let mut values = json!({"streams": {&name: stream}});
    if !brokers.is_empty() {
        let brokers = Vec::from_iter(brokers.into_iter().map(|(_, value)| value));
        values["kafka"] = json!({"brokers": brokers.join(",")});
    }
    Ok(yaml::document(&values))
}

struct Parts<'a> {
    names: Names,
    definition: &'a Definition,
    written: &'a dsl::Stream,
    /// The properties after the quotes.
    shared: Written<'a>,
}

impl Parts<'_> {
    fn fused(&self, text: &str) -> Result<Value, String> {
        let steps = &self.definition.steps[..];
        let mut fused = self.workload(steps, self.shared.iter().copied())?;
        fused["definition"] = text.into();
        if let Some(topic) = &self.written.source {
            self.set_input(&mut fused, topic)?;
        } else {
            fused["source"] = json!(steps.first().map(|step| step.app.binary()));
        }
        Ok(fused)
    }

    /// The topics have the names that Data Flow gives them.
    fn apps(&self) -> Result<Map<String, Value>, String> {
        let steps = &self.definition.steps;
        let (mut apps, mut piped) = (Map::new(), None);
        for (index, (step, written)) in steps.iter().zip(&self.written.apps).enumerate() {
            let (binary, label) = (step.app.binary(), &step.label);
            if !catalog::PACKAGED.iter().any(|app| app.binary() == binary) {
                return Err(format!("`{}` has no image of its own; add --fused", step.app.name()));
            }
            check_name("label", label, "-_")?;
            let shared = self.shared.iter().copied().filter(|(key, _)| {
                takes(step, key) || !steps.iter().any(|other| takes(other, key))
            });
            let own = written.options.iter().map(|option| (&*option.name, &*option.value));
            // As in `run`, an app's own option replaces the stream's, however each is spelt.
            let identify = |option @ (key, _)| (option_id(step, key).unwrap_or(key.into()), option);
            let options = BTreeMap::<String, _>::from_iter(shared.chain(own).map(identify));
            let mut app = self.workload(std::slice::from_ref(step), options.into_values())?;
            app["binary"] = binary.into();
            if let Some(topic) = piped.take() {
                app["input"] = topic;
            } else if let Some(topic) = &self.written.source {
                self.set_input(&mut app, topic)?;
            }
            if index + 1 < steps.len() {
                app["output"] = self.names.of_step(label).into();
                piped = Some(app["output"].clone());
            } else if let Some(sink) = &self.written.sink {
                app["output"] = json!(sink.name);
            }
            apps.insert(label.clone(), app);
        }
        Ok(apps)
    }

    fn set_input(&self, workload: &mut Value, topic: &dsl::Destination) -> Result<(), String> {
        workload["input"] = json!(topic.name);
        let group = self.definition.properties.get(InputBinding::GROUP);
        if let Some(group) = group.map_err(|error| error.to_string())? {
            workload["group"] = group.into();
        }
        Ok(())
    }

    /// What the chart must know of any process: its options, its port and its shuffle topics.
    fn workload<'a>(
        &self,
        steps: &[StepDefinition],
        options: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Value, String> {
        let mut workload = json!({});
        for (key, value) in options.filter(|(key, _)| !declares(&SERVER, key)) {
            workload["options"][key] = value.into();
        }
        // In one process, the first app's port wins.
        for step in steps.iter().rev() {
            for (_, port) in
                step.properties.effective(&SERVER).map_err(|error| error.to_string())?
            {
                let number = port.parse::<NonZeroU16>();
                workload["port"] = json!(number.map_err(|_| {
                    format!("`port` is {port:?}, but a pod's probes need a number from 1 to 65535")
                })?);
            }
        }
        let keyed = steps.iter().filter(|step| matches!(step.app.shape, Shape::Keyed(_)));
        let shuffles = Vec::from_iter(keyed.map(|step| self.names.shuffle(&step.label)));
        if !shuffles.is_empty() {
            workload["shuffles"] = shuffles.into();
        }
        if let Some(megabytes) = memory_limit(steps)? {
            workload["resources"] = json!({"limits": {"memory": format!("{megabytes}Mi")}});
        }
        Ok(workload)
    }
}

/// In megabytes, if the chart's own would have the pod killed before its state goes to disk.
fn memory_limit(steps: &[StepDefinition]) -> Result<Option<usize>, String> {
    let mut state = 0;
    for step in steps.iter().filter(|step| matches!(step.app.shape, Shape::Keyed(_))) {
        let options = step.properties.effective(&step.app.options).map_err(|it| it.to_string())?;
        let given = options.iter().find(|(name, _)| name.ends_with(".max-memory"));
        let size = given.map_or(Ok(0), |(_, size)| value::data_size(size));
        state += size.map_err(|_| "the pod's memory limit follows from `max-memory`, so give that as a size such as 1GB")? >> 20;
    }
    Ok(Some(state + state / 4 + ENGINE_MEGABYTES).filter(|needed| *needed > CHART_MEGABYTES))
}

fn declares(group: &Group, key: &str) -> bool {
    group.option_named(key).is_some()
}

fn option_id(step: &StepDefinition, key: &str) -> Option<String> {
    let mut groups = [&step.app.options].into_iter().chain(STEP_GROUPS);
    groups.find_map(|group| group.option_named(key)).map(|option| option.id)
}

fn takes(step: &StepDefinition, key: &str) -> bool {
    option_id(step, key).is_some()
}

fn refuse_standard_streams(definition: &Definition) -> Result<(), String> {
    let mut shapes = definition.steps.iter().map(|step| step.app.shape);
    if !definition.reads_topic && !shapes.clone().any(|shape| matches!(shape, Shape::Source(_))) {
        return Err("a pod has no standard input; begin with a source, or with `:topic >`".into());
    }
    if !definition.writes_topic && !shapes.any(|shape| matches!(shape, Shape::Sink(_))) {
        return Err("the stream's output goes nowhere; end it with `| log`, or `> :topic`".into());
    }
    Ok(())
}

fn name(definition: &Definition, is_checked: bool) -> Result<String, String> {
    let name = if is_checked {
        let plan = Plan::new(definition).map_err(|error| {
            format!("{error}\nIf that is so only outside the pod, add --unchecked.")
        })?;
        plan.stream_name().into()
    } else {
        let given = definition.properties.get(STREAM_NAME).map_err(|error| error.to_string())?;
        given.ok_or("--unchecked needs a --name")?
    };
    check_name("stream name", &name, "-")?;
    Ok(name)
}

/// The rule of the chart's schema, since Kubernetes objects are named after these.
fn check_name(what: &str, name: &str, joiners: &str) -> Result<(), String> {
    let fits = is_kubernetes_name(&name.replace(|c| joiners.contains(c), "-"));
    fits.ok_or_else(|| {
        format!("the {what} {name:?} cannot name a pod; use letters, digits and inner hyphens, beginning with a letter")
    })
}
