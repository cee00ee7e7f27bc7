//! All rules of a gate, and what they find in a record.

use ferroflow_app::{Counter, Error, Expression, Message, Meters, Result, Value};

use crate::options::Options;
use crate::schema::Schema;
use crate::threshold::Threshold;

const THRESHOLD: &str = "value-threshold";
const SCHEMA: &str = "schema";
const SCRIPT: &str = "script";

pub struct Rules {
    rules: Vec<Rule>,
    findings: Findings,
}

struct Rule {
    name: String,
    check: Check,
    is_warning: bool,
    failures: Counter,
}

enum Check {
    Threshold(Threshold),
    Schema(Schema),
    Expression(Expression),
    Script,
}

#[derive(Default)]
pub struct Findings {
    pub is_invalid: bool,
    /// JSON objects, with commas between them.
    pub violations: Vec<u8>,
}

impl Rules {
    pub fn new(options: &Options, has_script: bool) -> Result<Self> {
        let mut rules = Vec::new();
        let mut add = |name: &str, check| {
            let is_warning = options.warn.iter().any(|warned| warned == name);
            rules.push(Rule { name: name.into(), check, is_warning, failures: Counter::default() });
        };
        if let Some(limit) = options.value_threshold.filter(|_| !has_script) {
            add(THRESHOLD, Check::Threshold(Threshold::new(limit, &options.value_field)));
        }
        if let Some(path) = &options.schema {
            add(SCHEMA, Check::Schema(Schema::read(path)?));
        }
        for (name, expression) in &options.rules {
            if [THRESHOLD, SCHEMA, SCRIPT].contains(&&**name) {
                return Err(Error::Fatal(format!(
                    "`{name}` is a built-in rule; rename `rules.{name}`"
                )));
            }
            add(name, Check::Expression(expression.clone()));
        }
        if has_script {
            add(SCRIPT, Check::Script);
        }

        let names = Vec::from_iter(rules.iter().map(|rule| &rule.name));
        if names.is_empty() {
            return Err(Error::fatal(
                "a rule is required: set --value-threshold, --schema, --rules.NAME, --python or --command",
            ));
        }
        if let Some(unknown) = options.warn.iter().find(|warned| !names.contains(warned)) {
            return Err(Error::Fatal(format!(
                "`warn` names {unknown:?}, but the rules are {names:?}"
            )));
        }
        Ok(Self { rules, findings: Findings::default() })
    }

    pub fn register_meters(&mut self, meters: &Meters) {
        for rule in &mut self.rules {
            let severity = if rule.is_warning { "warning" } else { "error" };
            let labels = [("rule", &*rule.name), ("severity", severity)];
            rule.failures = meters.counter("rule_failures", "Records that failed a rule", &labels);
        }
    }

    /// The top-level member whose value `judge` needs.
    pub fn value_member(&self) -> Option<&str> {
        self.rules.iter().find_map(|rule| match &rule.check {
            Check::Threshold(threshold) => Some(&*threshold.member),
            _ => None,
        })
    }

    pub fn judge(
        &mut self,
        message: Message<'_>,
        value: &Value<'_>,
        script_verdict: Option<bool>,
    ) -> Result<&Findings> {
        let findings = &mut self.findings;
        findings.is_invalid = false;
        findings.violations.clear();
        for rule in &self.rules {
            let size_before = findings.violations.len();
            let mut report = |path: &str, text: &str| findings.add(rule, path, text);
            match &rule.check {
                Check::Threshold(threshold) => {
                    threshold
                        .fault(value)
                        .into_iter()
                        .for_each(|it| report(&threshold.pointer, it));
                }
                Check::Schema(schema) => {
                    let faults = schema.faults(message.payload.unwrap_or_default())?;
                    faults.iter().for_each(|[path, text]| report(path, text));
                }
                // The expression's text stays out, since a placeholder may have put a secret there.
                Check::Expression(expression) => {
                    match expression.evaluate(message).map(|value| value.as_bool()) {
                        Ok(Some(true)) => {}
                        Ok(Some(false)) => report("", "the expression is false"),
                        Ok(None) => report("", "the expression is neither true nor false"),
                        Err(error) => report("", &format!("the expression fails: {error}")),
                    }
                }
                Check::Script if script_verdict == Some(true) => {}
                Check::Script => report("", "the script finds the record invalid"),
            }
            if findings.violations.len() > size_before {
                rule.failures.inc();
            }
        }
        Ok(findings)
    }
}

impl Findings {
    fn add(&mut self, rule: &Rule, path: &str, message: &str) {
        self.is_invalid |= !rule.is_warning;
        let out = &mut self.violations;
        out.extend((!out.is_empty()).then_some(b','));
        for (key, text) in
            [("{\"rule\":", &*rule.name), (",\"path\":", path), (",\"message\":", message)]
        {
            out.extend_from_slice(key.as_bytes());
            serde_json::to_writer(&mut *out, text).expect("a vector takes any write");
        }
        out.extend_from_slice(if rule.is_warning { br#","warning":true}"# } else { b"}" });
    }
}
