//! Decides which of a session's viewers holds its input.

/// One attachment of a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ViewerId {
    /// Rises with each attachment.
    pub number: u64,
    /// The client keeps it when it reconnects.
    pub writer: u64,
}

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
        // A link can break unnoticed, so a client may be back before it has been seen to leave.
        for seated in self.0.iter_mut().filter(|seated| seated.writer == viewer.writer) {
            seated.number = seated.number.max(viewer.number);
        }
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
        let [first, second, third] = [1, 2, 3].map(|number| ViewerId { number, writer: number });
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

    #[test]
    fn a_client_that_comes_back_has_its_place() {
        let [before, other, after] =
            [(1, 7), (2, 8), (3, 7)].map(|(number, writer)| ViewerId { number, writer });
        let mut seats = Seats::default();
        [before, other, after].into_iter().for_each(|viewer| seats.claim(viewer, Claim::Request));
        seats.claim(before, Claim::None);
        assert_eq!(seats.holder(), Some(after));
        seats.claim(after, Claim::None);
        assert_eq!(seats.holder(), Some(other));
    }
}
