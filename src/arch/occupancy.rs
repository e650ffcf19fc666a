//! How many blocks of a kernel fit one SM, and what stops more.

use super::hardware::{Hardware, RegisterAllocation};

/// What one block of a launch asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// Threads in the block.
    pub threads: u64,
    /// Registers for each thread.
    pub registers: u32,
    /// Static and dynamic shared memory in bytes, without the driver's reserve.
    pub shared: u64,
    /// Named barriers in use.
    pub barriers: u32,
}

/// How full a launch keeps one SM.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Resident blocks.
    pub blocks: u32,
    /// Resident warps as a share of the most that the SM holds, from 0 to 1.
    pub fraction: f64,
    /// What stops another block.
    pub limited_by: OccupancyLimit,
}

/// What keeps more blocks from being resident.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OccupancyLimit {
    /// The block is larger than the GPU allows, so the launch fails.
    BlockSize,
    /// The kernel was not compiled for this block size, so the launch fails.
    LaunchBounds,
    /// The SM holds no more warps.
    Warps,
    /// The SM holds no more blocks.
    Blocks,
    /// The register file is full.
    Registers,
    /// Shared memory is full.
    SharedMemory,
    /// The barriers are all taken.
    Barriers,
}

impl OccupancyLimit {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::BlockSize => "block size",
            Self::LaunchBounds => "launch bounds",
            Self::Warps => "warps",
            Self::Blocks => "blocks",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
        }
    }
}

impl Occupancy {
    pub(crate) fn failed_launch(limited_by: OccupancyLimit) -> Self {
        Self {
            blocks: 0,
            fraction: 0.0,
            limited_by,
        }
    }
}

impl Hardware {
    /// The occupancy of `launch` on this GPU. Clusters are not modelled.
    pub fn occupancy(&self, launch: Launch) -> Occupancy {
        if launch.threads == 0 || launch.threads > self.threads_per_block().into() {
            return Occupancy::failed_launch(OccupancyLimit::BlockSize);
        }
        let warps_per_block = (launch.threads as u32).div_ceil(Self::WARP_SIZE);
        let warps_per_sm = self.threads_per_sm / Self::WARP_SIZE;

        let mut blocks = warps_per_sm / warps_per_block;
        let mut limited_by = OccupancyLimit::Warps;
        for (limit, allowed) in [
            (OccupancyLimit::Blocks, Some(self.blocks_per_sm)),
            (
                OccupancyLimit::Registers,
                self.blocks_by_registers(launch.registers, warps_per_block),
            ),
            (
                OccupancyLimit::SharedMemory,
                self.blocks_by_shared_memory(launch.shared),
            ),
            (
                OccupancyLimit::Barriers,
                self.blocks_by_barriers(launch.barriers),
            ),
        ] {
            if let Some(allowed) = allowed
                && allowed < blocks
            {
                blocks = allowed;
                limited_by = limit;
            }
        }
        let fraction = f64::from(blocks * warps_per_block) / f64::from(warps_per_sm);
        Occupancy {
            blocks,
            fraction,
            limited_by,
        }
    }

    /// `None` when the resource sets no limit, here and below.
    fn blocks_by_registers(&self, per_thread: u32, warps_per_block: u32) -> Option<u32> {
        if per_thread == 0 {
            return None;
        }
        if per_thread > self.registers_per_thread() {
            return Some(0);
        }
        let per_warp = per_thread * Self::WARP_SIZE;
        let warp_unit = self.warp_unit();

        if self.register_allocation() == RegisterAllocation::PerBlock {
            let per_block = warps_per_block.next_multiple_of(warp_unit) * per_warp;
            return Some(self.registers_per_sm / per_block.next_multiple_of(self.register_unit()));
        }

        let per_warp = per_warp.next_multiple_of(self.register_unit());
        // From Kepler on, a launch is checked as if its warps were spread over four partitions.
        let checked_unit = if self.sm < 30 { warp_unit } else { 4 };
        if per_warp * warps_per_block.next_multiple_of(checked_unit) > self.registers_per_block {
            return Some(0);
        }
        let warps_per_partition = self.registers_per_sm / warp_unit / per_warp;
        Some(warps_per_partition * warp_unit / warps_per_block)
    }

    fn blocks_by_shared_memory(&self, shared: u64) -> Option<u32> {
        if shared > self.shared_per_block.into() {
            return Some(0);
        }
        let per_block = shared as u32 + self.reserved_shared();
        self.shared_per_sm
            .checked_div(per_block.next_multiple_of(self.shared_unit()))
    }

    fn blocks_by_barriers(&self, barriers: u32) -> Option<u32> {
        self.barriers_per_sm()?.checked_div(barriers)
    }
}
