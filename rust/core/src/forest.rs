//! Disjoint sets, each named by its least member.

use crate::labels::renumbered;

pub struct Forest(Vec<u32>);

impl Forest {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn root(&mut self, mut at: usize) -> u32 {
        while self.0[at] as usize != at {
            self.0[at] = self.0[self.0[at] as usize];
            at = self.0[at] as usize;
        }
        at as u32
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    pub fn labels(mut self) -> Vec<u32> {
        renumbered(&Vec::from_iter((0..self.0.len()).map(|at| self.root(at))))
    }
}
