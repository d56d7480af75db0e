"""The labs, a module or package each. Workers import `drivers` from here, so this file must import no rule."""
