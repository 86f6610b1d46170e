//! Turns compute shaders from WGSL into MSL, until its input ends.
//!
//! A request is the line `LENGTH trusted|untrusted ENTRY_POINT [OVERRIDE=VALUE ...]` and that many
//! bytes of WGSL. The answer is the line `LENGTH ok|error` and that many bytes of MSL or message.

use std::error::Error;
use std::io::{self, BufRead, Read, Write};

use naga::back::{msl, pipeline_constants::process_overrides, PipelineConstants};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ValidationFlags, Validator};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Each kind takes Metal's slots in the order of its bindings. The table of sizes comes last.
fn resource_slots(module: &naga::Module) -> msl::EntryPointResources {
    let mut globals: Vec<_> = module
        .global_variables
        .iter()
        .filter_map(|(_, global)| Some((global.binding?, global)))
        .collect();
    globals.sort_by_key(|(binding, _)| *binding);
    let mut slots = msl::EntryPointResources::default();
    let (mut buffers, mut textures, mut samplers) = (0.., 0.., 0..);
    for (binding, global) in globals {
        let mut target = msl::BindTarget::default();
        match module.types[global.ty].inner {
            naga::TypeInner::Image { .. } => target.texture = textures.next(),
            naga::TypeInner::Sampler { .. } => {
                target.sampler = samplers.next().map(msl::BindSamplerTarget::Resource);
            }
            _ => {
                target.buffer = buffers.next();
                target.mutable = global.space.access().contains(naga::StorageAccess::STORE);
            }
        }
        slots.resources.insert(binding, target);
    }
    slots.sizes_buffer = buffers.next();
    slots
}

fn translate(wgsl: &str, trusted: bool, entry: &str, overrides: &[&str]) -> Fallible<String> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let info = Validator::new(ValidationFlags::all(), msl::supported_capabilities())
        .validate(&module)
        .map_err(|error| error.emit_to_string(wgsl))?;

    let mut constants = PipelineConstants::default();
    for pair in overrides {
        let (name, value) = pair.split_once('=').ok_or("an override is NAME=VALUE")?;
        constants.insert(name.into(), value.parse()?);
    }
    let stage = naga::ShaderStage::Compute;
    let (module, info) = process_overrides(&module, &info, Some((stage, entry)), &constants)?;

    let options = msl::Options {
        lang_version: (3, 1),
        per_entry_point_map: [(entry.into(), resource_slots(&module))].into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Restrict,
            image_load: BoundsCheckPolicy::Restrict,
            ..Default::default()
        },
        // wgpu-native turns this off.
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: !trusted,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions {
        entry_point: Some((stage, entry.into())),
        ..Default::default()
    };
    let (text, written) = msl::write_string(&module, &info, &options, &pipeline)?;
    // naga leaves out an entry point that it cannot write, and says so only here.
    for name in written.entry_point_names {
        name?;
    }
    Ok(text)
}

fn main() -> Fallible<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    loop {
        let mut line = String::new();
        if input.read_line(&mut line)? == 0 {
            return Ok(());
        }
        let words: Vec<_> = line.split_whitespace().collect();
        let [length, trust, entry, overrides @ ..] = words.as_slice() else {
            return Err(format!("not a request: {line}").into());
        };
        let mut wgsl = vec![0; length.parse()?];
        input.read_exact(&mut wgsl)?;
        let wgsl = String::from_utf8(wgsl)?;
        let (status, text) = match translate(&wgsl, *trust == "trusted", entry, overrides) {
            Ok(text) => ("ok", text),
            Err(error) => ("error", error.to_string()),
        };
        write!(output, "{} {status}\n{text}", text.len())?;
        output.flush()?;
    }
}
