//! How an image instruction's modifiers decide the widths of its registers.

use crate::support::*;

#[test]
fn dmask_d16_and_tfe_decide_the_data() {
    for (target, modifiers, last) in [
        ("gfx600", "dmask:0xd", 2),
        ("gfx600", "dmask:0xd tfe", 3),
        ("gfx803", "dmask:0x7 d16", 2),
        ("gfx810", "dmask:0x7 d16", 1),
        ("gfx900", "dmask:0xf tfe d16", 2),
        ("gfx1100", "dmask:0x3 dim:1D", 1),
        ("gfx1200", "dmask:0xf dim:1D tfe", 4),
    ] {
        let text = |last| format!("image_load v[0:{last}], v8, s[0:7] {modifiers}");
        let instruction = parse(&strict(target), &text(last)).unwrap().instruction;
        assert!(decode(&strict(target), &words(&instruction)).starts_with(&format!("image_load v[0:{last}], v8")));
        assert_eq!(refused(&strict(target), &text(last + 1), "each bit of dmask").rule(), Some("register-count"));
    }
}

#[test]
fn dim_and_a16_decide_the_address() {
    let codec = strict("gfx1030");
    both_ways(&codec, "image_load v0, v[4:6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_3D", "F0000110 00000004");
    both_ways(&codec, "image_load v0, v[4:5], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_3D a16", "F0000110 40000004");
    both_ways(&codec, "image_load v0, [v4, v9, v6], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_3D", "F0000112 00000004 00000609");
    refused(&codec, "image_load v0, v[4:6], s[0:7] dmask:0x1 dim:3D a16", "the address is 2 registers");
    refused(&codec, "image_load v0, v4, s[0:7] dmask:0x1", "expected dim");
}

#[test]
fn the_last_part_of_a_short_list_is_a_range() {
    let text =
        "image_sample_c_d_cl_o v[0:3], [v1, v2, v3, v[4:10]], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D_ARRAY";
    both_ways(&strict("gfx1200"), text, "E7D28005 04000000 04030201");
    let ray = "image_bvh_intersect_ray v[4:7], [v9, v10, v[11:13], v[14:16], v[17:19]], s[4:7]";
    both_ways(&strict("gfx1100"), ray, "F0648F81 00010409 110E0B0A");
}

#[test]
fn an_old_encoding_has_no_address_width_and_says_so() {
    let sample = "image_sample v[0:2], v2 /*width not encoded*/, s[12:19], s[0:3] dmask:0xd";
    both_ways(&strict("gfx600"), sample, "F0800D00 00030002");
    assert_eq!(
        encode(&strict("gfx600"), "image_sample v[0:2], v[2:3], s[12:19], s[0:3] dmask:0xd"),
        "F0800D00 00030002"
    );
    assert!(decode(&strict("gfx900"), "F1000200 00240006").contains("v6 /*width not encoded*/"));
}

#[test]
fn some_operations_limit_dmask_and_dim() {
    refused(&strict("gfx900"), "image_gather4 v[0:3], v4, s[0:7], s[8:11] dmask:0x3", "one bit");
    refused(&strict("gfx900"), "image_atomic_add v[0:2], v4, s[0:7] dmask:0x7", "dmask:0x1");
    refused(&strict("gfx900"), "image_atomic_cmpswap v0, v4, s[0:7] dmask:0x1", "dmask:0x3");
    refused(&strict("gfx1030"), "image_msaa_load v0, v4, s[0:7] dmask:0x1 dim:1D", "MSAA");
}
