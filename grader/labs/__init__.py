"""The labs, a module each. Workers import `drivers` from here, so this file must import no rule."""
