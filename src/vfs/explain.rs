//! Describing the tree in Markdown, for people and for agents. What a mount can do is read off its provider.

use bstr::ByteSlice;

use super::{Follow, Fs, Kind, Mode, Mount, Place};
use crate::error::Result;
use crate::text::quote;

/// How many names of a folder are shown.
const NAMES_SHOWN: usize = 20;

impl Fs {
    /// What is at `path`, how it is laid out and what works on it.
    pub fn explain(&self, path: &[u8]) -> Result<String> {
        let place = self.locate(path, Follow::All)?;
        let mut sections = vec![format!("# {}", place.path), self.showing_actions().summary(path)?];
        let mounts = self.tree().mounts();
        if mounts.iter().any(|mount| std::sync::Arc::ptr_eq(mount, &place.mount)) {
            sections.extend(self.about_mount(&place).map_err(|error| self.describe(error, path, &place))?);
        }
        let is_below =
            |mount: &Mount| mount.path() != place.path && super::path::within(mount.path(), &place.path).is_some();
        let rows: String =
            mounts.iter().filter(|mount| !mount.system && is_below(mount)).map(|mount| row(mount)).collect();
        if !rows.is_empty() {
            sections.push(format!(
                "## Mounted Providers\n\n| Path | Kind | Access | Description |\n|---|---|---|---|\n{}",
                rows.trim_end()
            ));
        }
        if place.path == "/" {
            sections.push("`/tmp` and `$HOME` are scratch memory. `/.agents` has the mounts' tools and skills. `explain PATH` says more of each mount, and `help` lists the commands.".into());
        }
        sections.retain(|section| !section.is_empty());
        Ok(sections.join("\n\n") + "\n")
    }

    fn summary(&self, path: &[u8]) -> Result<String> {
        let metadata = self.stat(path)?;
        if !metadata.is_folder() {
            let size = metadata.size.map_or("that is made as it is read".into(), |size| format!("of {size} bytes"));
            return Ok(format!("{} {size}.", if metadata.mode & 0o111 == 0 { "A file" } else { "An executable file" }));
        }
        let entries = self.list(path)?;
        let name = |entry: &super::Entry| {
            format!(
                "`{}{}`",
                quote::gnu_if_needed(&entry.name).as_bstr(),
                if entry.kind == Kind::Folder { "/" } else { "" }
            )
        };
        let names: Vec<String> = entries.iter().take(NAMES_SHOWN).map(name).collect();
        Ok(match entries.len() {
            0 => "An empty folder.".into(),
            1..=NAMES_SHOWN => format!("A folder that holds {}.", names.join(", ")),
            count => format!("A folder of {count} entries, starting with {}.", names.join(", ")),
        })
    }

    fn about_mount(&self, place: &Place) -> Result<[String; 4]> {
        let (mount, provider) = (&place.mount, place.mount.provider()?);
        let writes = mount.writable(place.inner(), false).is_ok();
        let abilities = [
            (true, "listing (`ls`, `tree`, `find`, `glob`)"),
            (provider.readable().is_some(), "reading (`cat`, `head`, `grep -r`, `search`)"),
            (provider.index().is_some(), "narrowed `grep -r` and `rg`"),
            (true, "actions (`ls PATH/.actions`, `run`)"),
            (writes, "writing (`write`, `edit`, `>`, `mv`, `rm`)"),
            (writes && provider.links().is_some(), "links (`ln`)"),
            (writes && provider.attributes().is_some(), "modes and times (`chmod`, `touch`)"),
        ];
        let works: Vec<&str> = abilities.iter().filter(|(has, _)| *has).map(|(_, what)| *what).collect();
        Ok([
            format!("It is on the {} mount at `{}`, which is {}.", mount.kind, mount.path(), access(mount)),
            mount.description.clone(),
            provider.explain(&mount.path().to_string(), place.inner())?.trim_end().to_owned(),
            format!("What works here: {}.", works.join("; ")),
        ])
    }
}

fn access(mount: &Mount) -> &'static str {
    match mount.mode {
        Mode::ReadOnly => "read-only (ro)",
        Mode::ReadWrite => "read-write (rw)",
        Mode::CopyOnWrite => "read-write through an overlay (cow; see `changes`)",
    }
}

fn row(mount: &Mount) -> String {
    let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
    format!(
        "| {} | {} | {} | {} |\n",
        cell(&mount.path().to_string()),
        mount.kind,
        access(mount),
        cell(&mount.description)
    )
}
