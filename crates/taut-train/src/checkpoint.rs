//! The state of a run after each epoch, on disk.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use candle_core::{Device, Tensor};
use taut_io::AtomicFile;
use taut_io::layers::{Model, write_layers};
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Result, TrainError};
use crate::network::Network;
use crate::optimiser::Adam;
use crate::{Recipe, Trainer};

const LATEST: &str = "latest.onnx";
const STATE: &str = "taut-state";

/// A folder of checkpoints. Each is named by a hash of the starting model, the recipe and the data,
/// so a run picks up its own and never another's. `latest.onnx` is the model of the last epoch.
#[derive(Debug)]
pub struct Checkpoints(PathBuf);

/// The checkpoint of one run.
pub(crate) struct Slot(PathBuf);

impl Checkpoints {
    /// Uses `folder`, which is made if its parent exists.
    pub fn open(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            fs::create_dir(folder).map_err(TrainError::at(folder))?;
        }
        Ok(Self(folder.to_owned()))
    }

    /// Deletes the checkpoints, and the folder unless it holds anything else.
    pub fn remove(self) -> Result<()> {
        let remove = || {
            for entry in fs::read_dir(&self.0)? {
                let path = entry?.path();
                let is_state = path.extension().is_some_and(|end| end == STATE);
                if is_state || path.ends_with(LATEST) || AtomicFile::is_partial(&path) {
                    fs::remove_file(path)?;
                }
            }
            match fs::remove_dir(&self.0) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
                result => result,
            }
        };
        remove().map_err(TrainError::at(&self.0))
    }

    pub(crate) fn slot(
        &self,
        Trainer { data, normalise, range, .. }: &Trainer,
        model: &Model,
        recipe: &Recipe,
        gated: &[usize],
    ) -> Result<Slot> {
        let mut bytes = format!("{recipe:?}{gated:?}{normalise:?}{range:?}").into_bytes();
        write_layers(model, &mut bytes).map_err(TrainError::at(&self.0))?;
        bytes.extend(data.labels().iter().flat_map(|label| label.to_le_bytes()));
        let mut hash = Xxh3::new();
        hash.update(&bytes);
        for values in data.values().chunks(1 << 12) {
            hash.update(Vec::from_iter(values.iter().map(|it| it.to_le_bytes())).as_flattened());
        }
        Ok(Slot(self.0.join(format!("{:016x}.{STATE}", hash.digest()))))
    }
}

impl Slot {
    /// Saves the state after `epochs` epochs.
    pub fn save(&self, network: &Network, adam: &Adam, epochs: usize) -> Result<()> {
        let mut tensors = HashMap::new();
        tensors.insert("epochs".to_owned(), Tensor::new(epochs as i64, &Device::Cpu)?);
        for (at, ((variable, _), moments)) in
            network.variables().iter().zip(&adam.moments).enumerate()
        {
            tensors.insert(format!("value {at}"), variable.as_detached_tensor());
            tensors.insert(format!("moments {at}"), Tensor::new(moments.to_vec(), &Device::Cpu)?);
        }
        replace(&self.0, |out| {
            out.write_all(&safetensors::serialize(&tensors, None).map_err(io::Error::other)?)
        })?;
        let model = network.model()?;
        replace(&self.0.with_file_name(LATEST), |out| write_layers(&model, out))
    }

    /// Loads the saved state, and returns its number of epochs; zero if there is none.
    pub fn restore(&self, network: &Network, adam: &mut Adam) -> Result<usize> {
        if !self.0.exists() {
            return Ok(0);
        }
        let mut restore = || -> candle_core::Result<usize> {
            let tensors = candle_core::safetensors::load(&self.0, &Device::Cpu)?;
            let get = |name: &str| {
                tensors.get(name).ok_or_else(|| candle_core::Error::msg(name.to_owned()))
            };
            for (at, ((variable, _), moments)) in
                network.variables().iter().zip(&mut adam.moments).enumerate()
            {
                variable.set(get(&format!("value {at}"))?)?;
                let saved = get(&format!("moments {at}"))?.reshape((2, variable.elem_count()))?;
                moments.clone_from_slice(&saved.to_vec2()?);
            }
            Ok(get("epochs")?.to_scalar::<i64>()? as usize)
        };
        let damaged =
            |error| io::Error::other(format!("damaged; delete it to start anew ({error})"));
        restore().map_err(damaged).map_err(TrainError::at(&self.0))
    }
}

/// Replaces the file at `path` so that a kill at any moment leaves either the old one or the new.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    AtomicFile::save(path, write).map_err(TrainError::at(path))
}
