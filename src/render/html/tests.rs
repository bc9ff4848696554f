use super::html;
use crate::testing::{SQUARE, one_op};

#[test]
fn text_from_a_trace_stays_text() {
    let page = html(&one_op("</style><script>x</script>", SQUARE, "<img src=\"y\">", 400.0).report());
    assert!(page.contains("&lt;/style&gt;&lt;script&gt;x") && page.contains("&lt;img src=&quot;y&quot;&gt;"));
    assert_eq!((page.matches("<script").count(), page.matches("</style>").count()), (0, 1));
}

#[test]
fn every_link_leads_to_a_part_of_the_file_and_no_panel_is_only_controls() {
    let page = html(&one_op("aten::mm", SQUARE, "gemm", 400.0).report());
    let targets: Vec<&str> = page.split(" href=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(targets.contains(&"#roofline") && !targets.contains(&"#what-if") && !targets.contains(&"#projection"));
    for target in targets {
        assert!(page.contains(&format!(" id=\"{}\"", target.strip_prefix('#').unwrap())), "{target}");
    }
}
