//! The page of `graph --format html`, used in Chromium as a person would.

use serde_json::json;

use crate::{desk, function, kernel};

const PROBE: &str = r#"<iframe id=frame width=1300 height=800></iframe><script>
frame.onload = async () => {
    const view = frame.contentWindow, page = view.document, one = selector => page.querySelector(selector);
    const after = act => new Promise(done => { view.addEventListener('hashchange', done, { once: true }); act(); });
    const click = (element, where = {}) => element.dispatchEvent(new view.MouseEvent('click', { bubbles: true, ...where }));
    const inView = (element, pane) => {
        const [inner, outer] = [element, one(pane)].map(each => each.getBoundingClientRect());
        return inner.top >= outer.top && inner.bottom <= outer.bottom && outer.height > 300;
    };
    const chosen = () => [one('.row.chosen').textContent.trim().split(/ +/).slice(3, 5).join(' '),
        inView(one('.row.chosen'), '#listing'), inView(one('#flow a.chosen'), '#flow')];
    const seen = { summary: one('#summary').textContent.replace(/\d+ findings?$/, 'findings'), rows: page.querySelectorAll('.row').length };
    const plot = one('#plot'), pixels = plot.getContext('2d').getImageData(0, 0, plot.width, 12).data;
    seen.peakIsDrawn = pixels.some((red, at) => at % 4 === 0 && red < 90 && pixels[at + 2] > 150 && pixels[at + 3] > 100);
    await after(() => one('#legend .vgprs').click());
    [seen.peak, seen.detail] = [chosen(), one('#detail').textContent.split('\n').at(-1)];
    await after(() => click(plot, { clientX: plot.getBoundingClientRect().right - 1 }));
    seen.plotted = [one('.row.chosen').dataset.index > 19950, ...chosen().slice(1)];
    await after(() => page.querySelectorAll('#loops a')[700].click());
    seen.loop = [...chosen(), page.querySelectorAll('#loops a')[700].lastChild.textContent];
    await after(() => [...page.querySelectorAll('#findings a')].find(it => it.textContent.includes('missing-wait')).click());
    seen.finding = [...chosen(), one('.row.chosen.marked b').textContent.trim()];
    await after(() => one('#detail a').click());
    seen.other = chosen()[0];
    await after(() => Object.assign(one('#choice'), { selectedIndex: 1 }).dispatchEvent(new view.Event('change')));
    Object.assign(seen, { title: page.title, foreign: page.querySelectorAll('img, [src]').length });
    document.body.textContent = 'RESULT' + JSON.stringify(seen).replace(/[<>]/g, '|') + 'RESULT';
};
frame.src = 'graph.html';
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_a_large_kernel_links_the_plot_the_loops_and_the_listing() {
    let loops = ".rept 500; 1: ds_read_b32 v1, v0; s_waitcnt 0; .rept 17; v_add_u32 v1, v0, v1; .endr; s_cbranch_scc0 1b; .endr";
    let peak = "ds_read_b128 v[4:7], v0; ds_write_b128 v0, v[4:7]";
    let source = kernel("k", &format!("{loops}; {peak}; {loops}; s_endpgm"), "");
    let desk = desk("gfx900", &(source + &function("\"</script><img src=x>\"", "s_endpgm")));
    desk.put("probe.html", PROBE).ok("gfxasm graph k.s -o graph.html");
    let seen = crate::chromium::result_of(&desk.path("probe.html"));
    let expected = json!({
        "summary": "20,003 instructions · 1,002 blocks · 1,000 loops · 16 VGPRs allocated · read but never set: scc · findings",
        "rows": 20_003,
        "peakIsDrawn": true,
        "peak": ["ds_write_b128 v0,", true, true],
        "detail": "live before it: v0 v[4:7] scc",
        "plotted": [true, true, true],
        "loop": ["ds_read_b32 v1,", true, true, "1 LDS"],
        "finding": ["ds_write_b128 v0,", true, true, "● check: missing-wait"],
        "other": "ds_read_b128 v[4:7],",
        "title": "|/script||img src=x| (gfx900)",
        "foreign": 0,
    });
    assert_eq!(seen, expected);
}

const RUN_PROBE: &str = r#"<iframe id=frame width=1300 height=800></iframe><script>
frame.onload = () => {
    const texts = selector => [...frame.contentDocument.querySelectorAll(selector)].map(it => it.textContent.trim().replace(/ +/g, ' '));
    const seen = { loops: texts('#loops .counts'), marked: texts('.row.marked')[0], idle: texts('.row.idle').length, findings: texts('#findings b.error') };
    document.body.textContent = 'RESULT' + JSON.stringify(seen) + 'RESULT';
};
frame.src = 'graph.html';
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_a_run_has_its_counts_and_findings() {
    let desk = crate::graph::racing();
    desk.put("probe.html", RUN_PROBE).ok("gfxasm graph k.s --launch launch.toml -o graph.html");
    let seen = crate::chromium::result_of(&desk.path("probe.html"));
    let counts = "6 passes, 71% of the run: 24 executed, 100% of lanes active, 372 bank conflicts in 6 LDS accesses";
    assert_eq!([&seen["loops"], &seen["idle"]], [&json!([counts, "never reached"]), &json!(1)]);
    let marked = ["again:", " 6 100% ds_write_b32 v1, v0 62 bank conflicts each ● run: lds-race"];
    crate::support::assert_has(seen["marked"].as_str().unwrap(), &marked);
    assert_eq!(seen["findings"][1], "run: mismatch");
}
