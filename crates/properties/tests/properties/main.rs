mod binding;
mod files;
mod fixture;
mod launch_cases;
mod lookup;
mod maps;
mod unknown;
mod values;
