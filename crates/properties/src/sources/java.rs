//! Java's `.properties` format, with Spring's `#---` between documents.

use java_properties::{LineContent, PropertiesIter};

use super::Document;

pub(super) fn documents(text: &str) -> Result<Vec<Document>, String> {
    // The parser unescapes comments too, and so would trip over `# C:\users`.
    let is_comment = |line: &str| line.trim_start().starts_with(['#', '!']);
    // Without a final line feed it would drop a last line that ends in a backslash.
    let text = format!("{text}\n");
    let lines: Vec<_> = text.lines().collect();
    let line = |number: usize| number.checked_sub(1).and_then(|at| lines.get(at)).unwrap_or(&"");

    let mut documents = Vec::new();
    let mut document = Document::new();
    for parsed in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        match parsed.map(|parsed| (parsed.line_number(), parsed.consume_content())) {
            Ok((_, LineContent::KVPair(key, value))) => document.push((key, value)),
            Ok((number, _)) if matches!(line(number).trim_end(), "#---" | "!---") => {
                documents.push(std::mem::take(&mut document));
            }
            Ok(_) => {}
            Err(error) => {
                let number = error.line_number().unwrap_or_default();
                if !is_comment(line(number)) {
                    return Err(format!(
                        "line {number} has a \\u that stands for no character: \
                         write the character itself, or \\\\ for a backslash"
                    ));
                }
            }
        }
    }
    documents.push(document);
    Ok(documents)
}
