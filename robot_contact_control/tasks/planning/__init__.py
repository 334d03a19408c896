"""The bundled planner: collision checks by coal, and search by OMPL."""
