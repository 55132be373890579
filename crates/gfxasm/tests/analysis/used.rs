//! What `info` says of the registers that the code uses, and of the next step of occupancy.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::{desk, function, json, kernel};

fn info(processor: &str, source: &str) -> Value {
    json(&desk(processor, source), "gfxasm info --json k.s")["objects"][0]["kernels"][0].take()
}

#[test]
fn used_registers_are_told_from_declared_ones() {
    let code = "ds_read_b128 v[64:67], v0; v_accvgpr_write_b32 a1, v2; s_mov_b64 s[4:5], vcc; s_endpgm";
    let source = kernel("k", code, ".amdhsa_accum_offset 256").replace("vgpr 16", "vgpr 512");
    let found = info("gfx942", &source);
    assert_eq!(found["used"]["vgprs"], json!({"highest": 67, "count": 6, "free": [[1, 1], [3, 63], [68, 255]]}));
    assert_eq!(found["used"]["agprs"]["free"], json!([[0, 0], [2, 255]]));
    assert_eq!(found["used"]["sgprs"]["free"], json!([[0, 3], [6, 17]]));
    let expected = [
        "512 allocated",
        "6 up to v67, 1 up to a1",
        "v1 v[3:63] v[68:255] a0",
        "2 waves with at most 256 VGPRs (256 fewer)",
    ];
    assert_has(&desk("gfx942", &source).ok("gfxasm info k.s"), &expected);
    let high = "s_set_vgpr_msb 0x40; v_mov_b32 v3, 0; s_endpgm";
    assert_eq!(info("gfx1250", &kernel("k", high, ""))["used"]["vgprs"]["highest"], 259);
}

#[test]
fn callees_count_and_no_register_is_called_free_on_a_guess() {
    let call = "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12; s_swappc_b64 s[30:31], s[4:5]";
    let source =
        kernel("k", &format!("{call}; s_endpgm"), "") + &function("f", "v_mov_b32 v9, 0; s_setpc_b64 s[30:31]");
    assert_eq!(info("gfx900", &source)["used"]["vgprs"]["free"], json!([[0, 8], [10, 15]]));
    for (processor, code, cause) in [
        ("gfx900", "s_swappc_b64 s[30:31], s[4:5]", "not known"),
        ("gfx1030", "v_movreld_b32 v1, v0", "by an index"),
        ("gfx900", ".long 0xffffffff", "no instructions"),
        ("gfx900", "image_sample_c_d v0, v[8:15], s[8:15], s[16:19] dmask:1", "image"),
    ] {
        let used = &info(processor, &kernel("k", &format!("{code}; s_endpgm"), ""))["used"];
        assert!(used["doubt"].as_str().unwrap().contains(cause) && used["vgprs"]["free"] == json!([]), "{used}");
    }
}

#[test]
fn the_next_step_is_reached_at_its_limits_and_not_one_above() {
    for (processor, vgprs, sgprs, lds) in [
        ("gfx700", 16, 70, 0),
        ("gfx900", 65, 16, 0),
        ("gfx900", 28, 82, 0),
        ("gfx942", 256, 16, 65536),
        ("gfx1030", 8, 16, 50000),
        ("gfx1100", 97, 16, 0),
        ("gfx1250", 600, 16, 0),
    ] {
        let occupancy = |[vgprs, sgprs, lds]: [i64; 3]| {
            let lines = format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n.lds {lds}");
            info(processor, &format!(".kernel k\n.group_size 256\n{lines}\ns_endpgm\n.end_kernel"))["occupancy"].take()
        };
        let now = occupancy([vgprs, sgprs, lds]);
        let excess = ["vgprs", "sgprs", "lds_bytes"].map(|key| now["next"][key]["excess"].as_i64().unwrap_or(0));
        let reduced = [vgprs - excess[0], sgprs - excess[1], lds - excess[2]];
        assert!(now["next"]["waves"].as_u64() > now["waves"].as_u64(), "{processor}: {now}");
        assert_eq!(occupancy(reduced)["waves"], now["next"]["waves"], "{processor}: {now}");
        for index in (0..3).filter(|&index| excess[index] > 0) {
            let mut one_more = reduced;
            one_more[index] += 1;
            assert_eq!(occupancy(one_more)["waves"], now["waves"], "{processor}: {now}");
        }
    }
    assert_eq!(info("gfx900", &kernel("k", "s_endpgm", ""))["occupancy"]["next"], Value::Null);
}
