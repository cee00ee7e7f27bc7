use ferroflow_properties::Group;

const WIDTH: usize = 72;

/// The options of `groups`, as `--help` lists them.
pub fn describe_options(groups: &[&Group]) -> String {
    let mut text = String::new();
    for option in groups.iter().flat_map(|group| group.options()) {
        let (name, suffix) = (&option.short_name, option.kind.name_suffix());
        let values = if option.allowed_values.is_empty() {
            "VALUE".into()
        } else {
            option.allowed_values.join("|")
        };
        let default = option.default.map(|default| format!(" Default: {default}"));
        text += &format!("  --{name}{suffix}={values}  ({}{suffix})\n", option.id);
        for line in textwrap::wrap(&(option.description + &default.unwrap_or_default()), WIDTH) {
            text += &format!("      {line}\n");
        }
    }
    text
}
