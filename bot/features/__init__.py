"""What agents can do for a team. Each feature adds Funcs, and loads its libraries when used."""
