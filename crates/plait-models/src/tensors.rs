//! Reads tensors from a safetensors file.

use std::fs::File;
use std::path::PathBuf;

use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::error::{Problem, Result};
use crate::pack::map;

/// A model saved together with a task's head has its encoder under one of these.
const PREFIXES: [&str; 4] = ["", "bert.", "roberta.", "model."];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Precision {
    F32,
    F16,
    Bf16,
}

impl Precision {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
        }
    }

    /// Hands each of the numbers in `bytes` to `visit`, with its index.
    #[inline]
    pub fn decode(self, bytes: &[u8], mut visit: impl FnMut(usize, f32)) {
        let halves = bytes.as_chunks().0.iter().enumerate();
        let singles = bytes.as_chunks().0.iter().enumerate();
        match self {
            Self::F32 => singles.for_each(|(at, raw)| visit(at, f32::from_le_bytes(*raw))),
            Self::F16 => halves.for_each(|(at, raw)| visit(at, f16::from_le_bytes(*raw).to_f32())),
            Self::Bf16 => {
                halves.for_each(|(at, raw)| visit(at, bf16::from_le_bytes(*raw).to_f32()))
            }
        }
    }
}

/// A tensor as the file stores it.
pub(crate) struct Tensor<'a> {
    pub precision: Precision,
    pub bytes: &'a [u8],
}

pub(crate) struct Tensors {
    path: PathBuf,
    file: Mmap,
    data_start: usize,
    metadata: Metadata,
}

impl Tensors {
    pub fn open(path: PathBuf) -> Result<Self> {
        let file =
            File::open(&path).and_then(|file| map(&file)).map_err(Problem::unreadable(&path))?;
        let (header, metadata) =
            SafeTensors::read_metadata(&file).map_err(|cause| Problem::damaged(&path, cause))?;
        Ok(Self { path, file, data_start: size_of::<u64>() + header, metadata })
    }

    pub fn file_bytes(&self) -> &[u8] {
        &self.file
    }

    pub fn contains(&self, name: &str) -> bool {
        self.info(name).is_ok()
    }

    /// The size of a tensor's first dimension.
    pub fn rows(&self, name: &str) -> Result<usize> {
        Ok(self.info(name)?.shape.first().copied().unwrap_or(0))
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor<'_>> {
        let info = self.info(name)?;
        if info.shape != shape {
            let found = &info.shape;
            return Err(
                self.damaged(format!("{name} is {found:?}, but config.json implies {shape:?}"))
            );
        }
        let precision = match info.dtype {
            Dtype::F32 => Precision::F32,
            Dtype::F16 => Precision::F16,
            Dtype::BF16 => Precision::Bf16,
            other => return Err(Problem::Unsupported(format!("the weight type {other}"))),
        };
        let (start, end) = info.data_offsets;
        let bytes = &self.file[self.data_start..][start..end];
        let mut finite = true;
        precision.decode(bytes, |_, value| finite &= value.is_finite());
        if !finite {
            return Err(self.damaged(format!("{name} holds a value that is not a number")));
        }
        Ok(Tensor { precision, bytes })
    }

    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let Tensor { precision, bytes } = self.tensor(name, shape)?;
        let mut values = vec![0.0; bytes.len() / precision.bytes()];
        precision.decode(bytes, |at, value| values[at] = value);
        Ok(values)
    }

    /// A module's weight and its bias, which is zero if the module has none.
    pub fn module(&self, module: &str, shape: &[usize]) -> Result<(Vec<f32>, Vec<f32>)> {
        let weight = self.floats(&format!("{module}.weight"), shape)?;
        let bias = format!("{module}.bias");
        let bias = if self.contains(&bias) {
            self.floats(&bias, &shape[..1])?
        } else {
            vec![0.0; shape[0]]
        };
        Ok((weight, bias))
    }

    pub fn damaged(&self, cause: String) -> Problem {
        Problem::damaged(&self.path, cause)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        let found =
            PREFIXES.iter().find_map(|prefix| self.metadata.info(&format!("{prefix}{name}")));
        found.ok_or_else(|| self.damaged(format!("it has no tensor {name}")))
    }
}
