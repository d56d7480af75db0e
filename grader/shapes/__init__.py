"""The few ways to put code to work and watch it, and the checks that hold what is seen to a rule."""
