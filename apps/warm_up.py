"""For `panel serve --setup`: prepare every page before the first visitor comes."""

from wasserlab.explore import warm_up

warm_up()
