mod machine;
mod simulation;
mod world;
