mod binding;
mod files;
mod fixture;
mod launch_cases;
mod lookup;
mod unknown;
mod values;
