"""The lab for solved.ipynb. Edit it as you like, then run the same `grade make` again. Your edits are kept.

Narrow an input     rewards=array("N", of=number(0, 1))     or  discounted_returns.keep_if = lambda gamma, **others: gamma < 1
Allow a mistake     discounted_returns.allow("no-discount")
Add your own        discounted_returns.mistake("its-id", "What is wrong.", "A hint.", edit=("your code", "wrong code"))
Change the marking  discounted_returns.points = 5     discounted_returns.tolerance = 1e-3
"""

from grader.authoring import Lab, array, discount, end_flag, index, items, reward, step_size

lab = Lab('lab', 'Learning from an episode')

discounted_returns = lab.solved('discounted_returns', rewards=items('N', reward()), gamma=discount())
discounted_returns.points = 10

td_update = lab.solved(
    'td_update',
    values=array('N'),
    state=index('N'),
    reward=reward(),
    next_state=index('N'),
    done=end_flag(),
    alpha=step_size(),
    gamma=discount(),
)
td_update.compared = ['values']
td_update.points = 10
