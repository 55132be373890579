//! `report.html`, as Chromium lays it out.

use serde_json::json;

use crate::Bench;

/// Measures the report in a frame, since the report itself may run no script.
const PROBE: &str = r#"<iframe id=frame width=1000 height=800></iframe><script>
frame.onload = () => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const above = cell => [...cell.closest('table').querySelectorAll('th[scope=col], .numbers td')]
        .filter(head => box(head).left < box(cell).left + 3 && box(cell).right - 3 < box(head).right);
    document.body.textContent = 'RESULT' + JSON.stringify({
        verdict: page.querySelector('h1').innerText,
        classes: all('.classes td:nth-child(2)').map(cell => cell.innerText),
        changed: all('td.changed').map(cell => [...above(cell), cell].map(part => part.innerText).join(' ')),
        cells: all('.bits td').filter(cell => box(cell).width > 10).length,
        foreign: all('script, img, link, iframe, [src], [href]').length,
        overflows: page.documentElement.scrollWidth > 1000,
        text: page.body.innerText,
    }) + 'RESULT';
};
frame.src = 'packet/report.html';
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_report_shows_the_verdict_the_classes_and_the_bits_that_differ() {
    let bench = Bench::new();
    let (name, command) = ("<img src=x>.txt", "cc '</code><script>document.write(1)</script>' &amp;");
    bench.write(name, "image_sample v[0:2], v[2:3], s[12:19], s[0:3] dmask:0xd ; F0800700 00030002");
    let flags = ["--target", "gfx600", "--no-llvm", "--packet", "packet", "--compile-command", command];
    bench.run_words(&[&["verify", name], &flags[..]].concat()).exits(1);
    bench.write("probe.html", PROBE);

    let seen = crate::chromium::result_of(&bench.path("probe.html"));
    assert_eq!(seen["verdict"], "Encoding not qualified: the artifact's bytes differ");
    assert_eq!(seen["classes"], json!(["unavailable", "failed", "unavailable", "unavailable", "unavailable"]));
    assert_eq!(seen["changed"], json!(["11 dmask 0", "9 dmask 1", "11 dmask 1", "9 dmask 0"]));
    assert_eq!((&seen["cells"], &seen["foreign"], &seen["overflows"]), (&json!(128), &json!(0), &json!(false)));
    let text = seen["text"].as_str().unwrap().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    assert!(text.contains(name) && text.contains(command), "{text}");
}
