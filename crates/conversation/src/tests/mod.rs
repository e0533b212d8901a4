mod limits;
mod machine;
mod simulation;
mod world;
