"""Policy and critic networks."""
