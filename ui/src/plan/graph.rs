//! Lays a graph out as git draws history: one row for each job, below those that it follows, with
//! its links as rails beside the rows. It takes time in proportion to the jobs and links.

/// With every rail in use, a job's links are not drawn.
pub const RAILS: usize = 7;

/// What is drawn beside one row. Each set has a bit for each rail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rails {
    /// Where the job's own mark is.
    pub column: u8,
    /// Those that go on past it.
    pub through: u8,
    /// Those of the jobs that it follows.
    pub joins: u8,
    /// Its own rail begins here.
    pub leads: bool,
    /// It follows a job that has no rail.
    pub has_hidden: bool,
}

/// `after` has the indexes of the jobs that each follows. Gives each row's job and rails. A job comes
/// as soon as it can, which keeps rails short, and otherwise in the order given.
pub fn lay_out(after: &[Vec<usize>]) -> Vec<(usize, Rails)> {
    let mut followers = vec![Vec::new(); after.len()];
    for (job, its) in after.iter().enumerate() {
        its.iter().for_each(|&earlier| followers[earlier].push(job));
    }
    let mut unplaced: Vec<usize> = after.iter().map(Vec::len).collect();
    let mut unserved: Vec<usize> = followers.iter().map(Vec::len).collect();
    let mut ready: Vec<usize> = (0..after.len()).rev().filter(|&job| unplaced[job] == 0).collect();
    let (mut owners, mut rows) = ([None::<usize>; RAILS], Vec::with_capacity(after.len()));
    while let Some(job) = ready.pop() {
        let (mut rails, mut freed) = (Rails::default(), RAILS);
        for &earlier in &after[job] {
            unserved[earlier] -= 1;
            let Some(rail) = owners.iter().position(|owner| *owner == Some(earlier)) else {
                rails.has_hidden = true;
                continue;
            };
            rails.joins |= 1 << rail;
            if unserved[earlier] == 0 {
                (owners[rail], freed) = (None, freed.min(rail));
            }
        }
        rails.through = (0..RAILS).filter(|&rail| owners[rail].is_some()).map(|it| 1 << it).sum();
        let free = owners.iter().position(Option::is_none).unwrap_or(RAILS);
        let column = if freed < RAILS { freed } else { free };
        (rails.column, rails.leads) = (column as u8, column < RAILS && unserved[job] > 0);
        if rails.leads {
            owners[column] = Some(job);
        }
        rows.push((job, rails));
        for &follower in followers[job].iter().rev() {
            unplaced[follower] -= 1;
            ready.extend((unplaced[follower] == 0).then_some(follower));
        }
    }
    // A list that is caught between two changes can hold a cycle.
    let tangled = (0..after.len()).filter(|&job| unplaced[job] > 0);
    rows.extend(tangled.map(|job| (job, Rails { has_hidden: true, ..Rails::default() })));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(after: &[&[usize]]) -> Vec<String> {
        let after: Vec<Vec<usize>> = after.iter().map(|its| its.to_vec()).collect();
        let row = |(job, rails): (usize, Rails)| {
            let cell = |rail: u8| match (rails.joins >> rail & 1, rails.through >> rail & 1) {
                _ if rail == rails.column => job.to_string(),
                (1, 1) => "+".into(),
                (1, _) => "/".into(),
                (_, 1) => "|".into(),
                _ => " ".into(),
            };
            (0..=RAILS as u8).map(cell).collect::<String>().trim_end().to_owned()
        };
        lay_out(&after).into_iter().map(row).collect()
    }

    #[test]
    fn a_job_is_drawn_below_those_that_it_follows() {
        let diamond = picture(&[&[], &[], &[0], &[0], &[2, 3, 5], &[]]);
        assert_eq!(diamond, ["0", "+2", "3|", "||1", "||5", "4//"]);
        assert_eq!(picture(&[&[1], &[0], &[]]), ["2", "0", "1"]);
    }

    #[test]
    fn links_beyond_the_rails_are_marked() {
        let mut after = vec![Vec::new(); 10_000];
        after.push((0..10_000).collect());
        let rows = lay_out(&after);
        assert!(rows.iter().all(|(_, rails)| usize::from(rails.column) <= RAILS));
        assert!(matches!(rows[10_000], (10_000, Rails { joins: 0x7f, has_hidden: true, .. })));
    }
}
