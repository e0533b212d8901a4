//! Decides which of a session's viewers holds its input.

/// One attached client. Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewerId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Only watch.
    None,
    /// Hold the input if it is free, or when it becomes free.
    Request,
    /// Take it from whoever holds it.
    Take,
}

/// The viewers that want the input, in order. The first holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seats(Vec<ViewerId>);

impl Seats {
    pub fn holder(&self) -> Option<ViewerId> {
        self.0.first().copied()
    }

    pub fn claim(&mut self, viewer: ViewerId, claim: Claim) {
        match claim {
            Claim::Request if self.0.contains(&viewer) => {}
            Claim::Request => self.0.push(viewer),
            Claim::None => self.0.retain(|&other| other != viewer),
            Claim::Take => {
                self.0.retain(|&other| other != viewer);
                self.0.insert(0, viewer);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_input_returns_to_whoever_lost_it() {
        let [first, second, third] = [1, 2, 3].map(ViewerId);
        let mut seats = Seats::default();
        seats.claim(first, Claim::Request);
        seats.claim(second, Claim::Request);
        assert_eq!(seats.holder(), Some(first));
        seats.claim(third, Claim::Take);
        assert_eq!(seats.holder(), Some(third));
        seats.claim(third, Claim::None);
        assert_eq!(seats.holder(), Some(first));
        seats.claim(first, Claim::None);
        assert_eq!(seats.holder(), Some(second));
    }
}
