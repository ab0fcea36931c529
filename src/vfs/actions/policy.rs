//! Which of a mount's tools and actions may run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Target;
use crate::error::{Code, Error, Result};
use crate::vfs::Mode;

/// How far the effects of an action reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It only looks. A remote server is not believed if it claims this.
    Ambient,
    /// It changes something, or reaches outside grasp.
    Boundary,
    /// It can destroy data.
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Severity::Ambient => "ambient",
            Severity::Boundary => "boundary",
            Severity::Critical => "critical",
        })
    }
}

/// A mount's `actions`, `allow_actions` and `block_actions`. The default allows everything.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The highest severity that runs.
    pub ceiling: Option<Severity>,
    /// Names that run whatever their severity.
    pub allowed: Vec<String>,
    /// Names that never run.
    pub blocked: Vec<String>,
}

impl Policy {
    /// Fails if it forbids an action of this name and severity.
    pub fn check(&self, name: &str, severity: Severity) -> Result<()> {
        let refuse = |message: String| Err(Error::new(Code::NotPermitted, message));
        match self.ceiling {
            _ if self.blocked.iter().any(|blocked| blocked == name) => {
                refuse(format!("'{name}' is blocked by the mount's block_actions"))
            }
            Some(ceiling) if severity > ceiling && !self.names(name) => {
                refuse(format!("'{name}' has severity {severity}, and the mount's policy stops at {ceiling}"))
            }
            _ => Ok(()),
        }
    }

    fn names(&self, name: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == name)
    }

    /// The ceiling that `safe`, `standard` or `full` stands for.
    pub fn ceiling_of(level: &str) -> Result<Severity> {
        match level {
            "safe" => Ok(Severity::Ambient),
            "standard" => Ok(Severity::Boundary),
            "full" => Ok(Severity::Critical),
            _ => Err(Error::invalid("expected \"safe\", \"standard\" or \"full\"")),
        }
    }
}

pub(super) fn check(Target { action, origin, is_builtin, .. }: &Target) -> Result<()> {
    let (mount, name) = (&origin.mount, &action.name);
    if !action.read_only {
        if mount.mode != Mode::ReadWrite {
            let message = format!("'{name}' may make changes, and the mount is read-only to actions ({})", mount.mode);
            return Err(Error::new(Code::ReadOnly, message).hint(format!("mount {} with :rw", mount.path())));
        }
        mount.changeable(origin.inner(), false)?;
    }
    mount.policy.check(name, action.severity)?;
    // A source's own action knows nothing of hidden and read-only paths.
    if mount.rules().is_some() && !is_builtin && !action.is_tool && !mount.policy.names(name) {
        let message = format!("'{name}' could get around the mount's rules, so it runs only if allow_actions names it");
        return Err(Error::new(Code::NotPermitted, message));
    }
    Ok(())
}
