//! The smallest PDF and office files that hold given contents.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

/// Each page is a content stream. `/F` is Helvetica, and in `/H` the signs `@$*` are the first
/// letters of Hebrew.
pub fn pdf(pages: &[&str], trailer: &str) -> Vec<u8> {
    pdf_of_streams(&pages.iter().map(|page| page.as_bytes()).collect::<Vec<_>>(), "", trailer)
}

/// `entries` go into the dictionary of each stream.
pub fn pdf_of_streams(pages: &[&[u8]], entries: &str, trailer: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let font = "/Type/Font/Subtype/Type1/BaseFont/Helvetica";
    let hebrew = format!(
        "{font}/FirstChar 32/LastChar 127/Widths[{}]\
         /Encoding<</Differences[64/uni05D0 36/uni05D1 42/uni05D2]>>",
        "500 ".repeat(96)
    );
    let mut objects: Vec<Vec<u8>> = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len()).into(),
        format!("<</F<<{font}>>/H<<{hebrew}>>>>").into(),
    ];
    for content in pages {
        let page = format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font 3 0 R>>\
             /Contents {} 0 R>>",
            objects.len() + 2
        );
        let start = format!("<<{entries}/Length {}>>\nstream\n", content.len());
        objects.extend([page.into(), [start.as_bytes(), content, b"\nendstream"].concat()]);
    }
    let size = objects.len() + 1;
    let mut file = b"%PDF-1.4\n".to_vec();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let start = file.len();
    write!(
        file,
        "{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n"
    )
    .unwrap();
    file
}

pub fn text_page(text: &str) -> String {
    format!("BT /F 12 Tf 72 720 Td ({text}) Tj ET")
}

pub const PICTURE_PAGE: &str = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q";

pub fn zip(parts: &[(String, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// The links from a part to targets of one kind. Their ids are `r0`, `r1` and so on.
fn links(folder: &str, part: &str, kind: &str, targets: &[String]) -> (String, String) {
    let link = |(n, target)| {
        format!(r#"<Relationship Id="r{n}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    let links: String = targets.iter().enumerate().map(link).collect();
    (format!("{folder}_rels/{part}.rels"), format!("<Relationships>{links}</Relationships>"))
}

/// A package whose main part has the XML `main`, and links to `parts` of one kind.
fn office(folder: &str, name: &str, main: String, kind: &str, parts: Vec<String>) -> Vec<u8> {
    // The names fall, so that only the links can give the right order.
    let targets: Vec<_> =
        (0..parts.len()).map(|n| format!("{kind}s/{kind}{}.xml", 9 - n)).collect();
    let mut all = vec![
        links("", "", "officeDocument", &[format!("{folder}{name}")]),
        links(folder, name, kind, &targets),
        (format!("{folder}{name}"), main),
    ];
    all.extend(targets.iter().map(|target| format!("{folder}{target}")).zip(parts));
    zip(&all)
}

/// Has a heading style with the id `Kop1`, as a Dutch Word writes it.
pub fn docx(body: &str) -> Vec<u8> {
    let styles =
        r#"<w:styles><w:style w:styleId="Kop1"><w:name w:val="heading 1"/></w:style></w:styles>"#;
    let main = format!("<w:document><w:body>{body}</w:body></w:document>");
    office("word/", "document.xml", main, "styles", vec![styles.to_owned()])
}

/// Each slide has a title and a body.
pub fn pptx(slides: &[(&str, &str)]) -> Vec<u8> {
    let shape = |kind: &str, text: &str| {
        format!(r#"<p:sp><p:ph type="{kind}"/><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:sp>"#)
    };
    let slide = |(title, body): &(&str, &str)| {
        format!(
            "<p:sld>{}{}{}</p:sld>",
            shape("title", title),
            shape("body", body),
            shape("sldNum", "7")
        )
    };
    let ids: String =
        (0..slides.len()).map(|n| format!(r#"<p:sldId id="25{n}" r:id="r{n}"/>"#)).collect();
    let main = format!("<p:presentation>{ids}</p:presentation>");
    office("ppt/", "presentation.xml", main, "slide", slides.iter().map(slide).collect())
}

/// Each sheet has a name and its cells, by reference.
pub fn xlsx(sheets: &[(&str, &[(&str, &str)])]) -> Vec<u8> {
    let cell = |(at, value): &(&str, &str)| match value.parse::<f64>() {
        Ok(_) => format!(r#"<c r="{at}"><v>{value}</v></c>"#),
        Err(_) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>"#),
    };
    let (mut names, mut parts) = (String::new(), Vec::new());
    for (n, (name, cells)) in sheets.iter().enumerate() {
        names += &format!(r#"<sheet name="{name}" sheetId="1{n}" r:id="r{n}"/>"#);
        let cells: String = cells.iter().map(cell).collect();
        parts.push(format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"));
    }
    let main = format!(r#"<workbook xmlns:r="{LINKS}"><sheets>{names}</sheets></workbook>"#);
    office("xl/", "workbook.xml", main, "worksheet", parts)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
