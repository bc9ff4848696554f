//! Work from launch sizes alone.

use super::*;

fn vectorised(functor: &str, tensors: u32) -> String {
    format!("vectorized_elementwise_kernel<4, {functor}, std::array<char*, {tensors}ul> >(int)")
}

const ADD: &str = "CUDAFunctor_add<c10::BFloat16>";
const STRIDED_COPY: &str = "elementwise_kernel<128, 4, gpu_kernel_impl_nocast<direct_copy_kernel_cuda(Base&)::\
    {lambda(c10::BFloat16)#1}>(Base&)::{lambda(int)#1}>(int)";
const CAST: &str = "unrolled_elementwise_kernel<direct_copy_kernel_cuda(Base&)::{lambda(float)#1}, std::array<char*, 2ul>, \
    4, TrivialOffsetCalculator<1>, TrivialOffsetCalculator<1>, LoadWithCast<1>, StoreWithCast<1> >(int)";

/// Runs these kernels, each with its number of blocks, three times over.
fn launched(kernels: &[(&str, u64)]) -> Report {
    let mut script = Script::h100();
    script.repeat(3, |script| {
        for &(name, blocks) in kernels {
            script.launch_grid(name, [blocks, 1, 1], 20.0);
        }
        script.launch("other", 20.0);
    });
    script.report()
}

#[test]
fn launches_of_one_kernel_are_split_by_size() {
    let report = launched(&[(STRIDED_COPY, 1000), (STRIDED_COPY, 3000), (STRIDED_COPY, 1)]);
    let mut bytes: Vec<u64> = with_role(&report, "copy").iter().map(|row| row.bytes.unwrap() as u64).collect();
    bytes.sort_unstable();
    assert_eq!(bytes, [1000 * 512 * 4, 3000 * 512 * 4]);
    assert_eq!(report.kernels[0].bytes, None, "a third of its time has no size");
}

#[test]
fn a_neighbour_shows_how_much_each_thread_of_a_vectorised_kernel_does() {
    let add = vectorised(ADD, 3);
    for blocks in [1000, 500] {
        assert_eq!(row(&launched(&[(STRIDED_COPY, 1000), (&add, blocks)]), "add").bytes, Some(512_000.0 * 6.0));
    }
    assert!(with_role(&launched(&[(&add, 1000)]), "add").is_empty());
}

#[test]
fn a_cast_reads_what_the_kernel_before_it_wrote() {
    let copies = |before| launched(&[(STRIDED_COPY, before), (CAST, 1000)]);
    let cast = |report: Report| report.kernels.iter().find(|kernel| kernel.name == CAST).unwrap().bytes;
    assert_eq!([cast(copies(1000)), cast(copies(400))], [Some(3.0 * 512_000.0 * 6.0), None]);
}

#[test]
fn a_norm_has_its_own_rows_and_its_neighbours_elements() {
    let report = launched(&[(STRIDED_COPY, 1000), ("vectorized_layer_norm_kernel<c10::BFloat16, float>", 500)]);
    assert_eq!(row(&report, "norm").args, ["(500,1024) bf16"]);
}

#[test]
fn a_size_that_would_beat_the_roof_is_not_used() {
    assert!(with_role(&launched(&[(STRIDED_COPY, 1_000_000)]), "copy").is_empty());
}

#[test]
fn kernels_that_round_one_tensor_to_different_blocks_still_fuse() {
    let finer = STRIDED_COPY.replace("128, 4", "128, 2").replace("direct_copy", "neg");
    let mut script = Script::h100();
    script.repeat(10, |script| {
        script.launch_grid(STRIDED_COPY, [20_001, 1, 1], 40.0);
        script.launch_grid(&finer, [40_001, 1, 1], 40.0);
        script.launch("other", 20.0);
    });
    let finding = &script.report().findings.fusion[0];
    assert!(finding.title.contains("`copy`, `neg`") && finding.identification.contains("inferred"), "{finding:?}");
}
