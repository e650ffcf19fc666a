//! How many blocks of a kernel fit one SM, and what stops more.

use super::gpus::Limits;

/// What one block asks for.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub threads: u64,
    pub registers: u32,
    /// Static and dynamic bytes, without the driver's reserve.
    pub shared: u64,
    pub barriers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub blocks: u32,
    /// Resident warps as a share of the most that the SM holds, from 0 to 1.
    pub fraction: f64,
    pub limited_by: &'static str,
}

pub fn occupancy(gpu: &Limits, launch: Launch) -> Occupancy {
    if launch.threads == 0 || launch.threads > gpu.threads_per_block().into() {
        return Occupancy {
            blocks: 0,
            fraction: 0.0,
            limited_by: "block size",
        };
    }
    let warps = (launch.threads as u32).div_ceil(Limits::WARP_SIZE);
    let warps_per_sm = gpu.threads_per_sm / Limits::WARP_SIZE;
    let others = [
        (Some(gpu.blocks_per_sm), "blocks"),
        (by_registers(gpu, launch.registers, warps), "registers"),
        (by_shared(gpu, launch.shared), "shared memory"),
        (
            gpu.barriers_per_sm()
                .and_then(|pool| pool.checked_div(launch.barriers)),
            "barriers",
        ),
    ];
    let (mut blocks, mut limited_by) = (warps_per_sm / warps, "warps");
    for (limit, cause) in others {
        if let Some(limit) = limit.filter(|&limit| limit < blocks) {
            (blocks, limited_by) = (limit, cause);
        }
    }
    Occupancy {
        blocks,
        fraction: f64::from(blocks * warps) / f64::from(warps_per_sm),
        limited_by,
    }
}

fn by_registers(gpu: &Limits, registers: u32, warps: u32) -> Option<u32> {
    if registers == 0 {
        return None;
    }
    if registers > gpu.registers_per_thread() {
        return Some(0);
    }
    let (per_warp, unit) = (registers * Limits::WARP_SIZE, gpu.warp_unit());
    if gpu.allocates_registers_by_block() {
        let per_block =
            (warps.next_multiple_of(unit) * per_warp).next_multiple_of(gpu.register_unit());
        return Some(gpu.registers_per_sm / per_block);
    }
    let per_warp = per_warp.next_multiple_of(gpu.register_unit());
    let charged_warps = warps.next_multiple_of(if gpu.sm < 30 { unit } else { 4 });
    let fits = per_warp * charged_warps <= gpu.registers_per_block;
    Some(if fits {
        gpu.registers_per_sm / unit / per_warp * unit / warps
    } else {
        0
    })
}

fn by_shared(gpu: &Limits, shared: u64) -> Option<u32> {
    if shared > gpu.shared_per_block.into() {
        return Some(0);
    }
    gpu.shared_per_sm
        .checked_div((shared as u32 + gpu.reserved_shared()).next_multiple_of(gpu.shared_unit()))
}
