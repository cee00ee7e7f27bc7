//! Spring's relaxed names, and the search for the name that a user meant.

const SEPARATORS: [char; 3] = ['.', '[', ']'];

/// The parts of a key: `a.b[0]` has `a`, `b` and `0`.
pub(crate) fn parts(key: &str) -> impl Iterator<Item = &str> {
    key.split(SEPARATORS).filter(|part| !part.is_empty())
}

/// What all spellings of a name have in common: lower case, with no separators.
pub(crate) fn relaxed(name: &str) -> String {
    name.to_lowercase().replace(SEPARATORS, "").replace(['-', '_'], "")
}

/// A key in a form that is equal for all its spellings, but keeps its parts apart.
pub(crate) fn canonical(key: &str) -> Vec<String> {
    parts(key).map(relaxed).collect()
}

/// The candidate that `name` is probably meant to be: one that it misspells, else one that it
/// shortens or extends.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let candidates: Vec<_> = candidates.into_iter().collect();
    misspelt(name, candidates.iter().copied()).or_else(|| {
        let name = relaxed(name);
        let holds = |whole: &str, piece: &str| piece.len() >= 3 && whole.contains(piece);
        let overlapping = candidates.into_iter().filter(|candidate| {
            let candidate = relaxed(candidate);
            holds(&candidate, &name) || holds(&name, &candidate)
        });
        overlapping.min_by_key(|candidate| candidate.len().abs_diff(name.len()))
    })
}

/// The candidate that is a slip of the fingers away from `name`.
pub(crate) fn misspelt<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = relaxed(name);
    let allowed_edits = (name.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &relaxed(candidate)), candidate))
        .filter(|&(edits, _)| edits <= allowed_edits)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}
