//! The mounts that describe the system: `/dev`, and folders of generated files such as `/proc`, `/etc` and `/bin`.

use bstr::BString;

use crate::error::{Code, Error, Result};
use crate::stream::{CHUNK, Content, Sink, Source};
use crate::vfs::{Entry, Kind, Metadata, Provider, Readable, Writable, WriteMode};

type Generate = Box<dyn Fn(&str) -> String + Send + Sync>;

/// One read-only folder whose files are made when they are read.
pub struct Generated {
    names: Vec<&'static str>,
    mode: u32,
    generate: Generate,
}

impl Generated {
    /// Files of these names and this mode, with the contents that `generate` gives for a name.
    pub fn new(
        names: Vec<&'static str>,
        mode: u32,
        generate: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Generated {
        Generated { names, mode, generate: Box::new(generate) }
    }

    /// `None` for the folder itself.
    fn contents(&self, path: &[u8]) -> Result<Option<String>> {
        match self.names.iter().find(|name| name.as_bytes() == &path[1..]) {
            Some(name) => Ok(Some((self.generate)(name))),
            None if path == b"/" => Ok(None),
            None => Err(Code::NotFound.into()),
        }
    }
}

impl Provider for Generated {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Ok(self
            .contents(path)?
            .map_or(Metadata::folder(), |text| Metadata::file(text.len() as u64).with_mode(self.mode)))
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        match self.contents(path)? {
            Some(_) => Err(Code::NotADirectory.into()),
            None => Ok(self.names.iter().map(|name| Entry::new(*name, Kind::File)).collect()),
        }
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }
}

impl Readable for Generated {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(self.contents(path)?.ok_or(Code::IsADirectory)?.into())
    }
}

/// `/dev`. The files in `/dev/fd` differ from one command to the next, so the mount table supplies them.
pub struct Devices;

#[derive(Clone, Copy)]
enum Device {
    Null,
    Zero,
    Full,
    Random,
    Link(&'static str),
    Folder,
}

const DEVICES: [(&str, Device); 9] = [
    ("fd", Device::Folder),
    ("full", Device::Full),
    ("null", Device::Null),
    ("random", Device::Random),
    ("stderr", Device::Link("fd/2")),
    ("stdin", Device::Link("fd/0")),
    ("stdout", Device::Link("fd/1")),
    ("urandom", Device::Random),
    ("zero", Device::Zero),
];

impl Device {
    fn at(path: &[u8]) -> Result<Device> {
        let found = DEVICES.iter().find(|(name, _)| name.as_bytes() == &path[1..]).map(|(_, device)| *device);
        Ok(found.or((path == b"/").then_some(Device::Folder)).ok_or(Code::NotFound)?)
    }

    fn open(path: &[u8]) -> Result<Box<Device>> {
        match Device::at(path)? {
            Device::Link(_) => Err(Code::Loop.into()),
            Device::Folder => Err(Code::IsADirectory.into()),
            device => Ok(Box::new(device)),
        }
    }

    fn metadata(self) -> Metadata {
        match self {
            Device::Folder => Metadata::folder(),
            Device::Link(target) => Metadata::new(Kind::Link, Some(target.len() as u64)),
            _ => Metadata::new(Kind::Device, Some(0)),
        }
    }
}

impl Source for Device {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let start = buffer.len();
        match self {
            Device::Zero | Device::Full => buffer.resize(start + CHUNK, 0),
            Device::Random => {
                buffer.resize(start + 4096, 0);
                getrandom::fill(&mut buffer[start..]).map_err(Error::unavailable)?;
            }
            _ => {}
        }
        Ok(buffer.len() - start)
    }
}

impl Sink for Device {
    fn write(&mut self, _: &[u8]) -> Result<()> {
        if matches!(self, Device::Full) { Err(Code::NoSpace.into()) } else { Ok(()) }
    }

    fn seek(&mut self, _: u64) -> Result<()> {
        Ok(())
    }
}

impl Provider for Devices {
    fn stat(&self, path: &[u8]) -> Result<Metadata> {
        Device::at(path).map(Device::metadata)
    }

    fn list(&self, path: &[u8]) -> Result<Vec<Entry>> {
        match Device::at(path)? {
            _ if path == b"/" => {
                Ok(DEVICES.iter().map(|(name, device)| Entry::with(*name, device.metadata())).collect())
            }
            Device::Folder => Ok(Vec::new()),
            _ => Err(Code::NotADirectory.into()),
        }
    }

    fn read_link(&self, path: &[u8]) -> Result<BString> {
        if let Device::Link(target) = Device::at(path)? { Ok(target.into()) } else { Err(Code::Invalid.into()) }
    }

    fn readable(&self) -> Option<&dyn Readable> {
        Some(self)
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }
}

impl Readable for Devices {
    fn open(&self, path: &[u8]) -> Result<Content> {
        Ok(Content::Stream(Device::open(path)?))
    }
}

impl Writable for Devices {
    fn create(&self, path: &[u8], how: WriteMode, _: u32) -> Result<Box<dyn Sink>> {
        match Device::open(path) {
            Err(error) if error.code() == Code::NotFound => Err(Code::ReadOnly.into()),
            _ if how == WriteMode::Exclusive => Err(Code::Exists.into()),
            device => Ok(device?),
        }
    }

    fn mkdir(&self, _: &[u8], _: u32) -> Result<()> {
        Err(Code::ReadOnly.into())
    }

    fn unlink(&self, _: &[u8]) -> Result<()> {
        Err(Code::ReadOnly.into())
    }

    fn rmdir(&self, _: &[u8]) -> Result<()> {
        Err(Code::ReadOnly.into())
    }

    fn rename(&self, _: &[u8], _: &[u8]) -> Result<()> {
        Err(Code::ReadOnly.into())
    }
}
