"""Words that name nothing in particular, and would link any sentence to any other."""

_CALENDAR = """
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
    century date day decade era hour minute moment month period time today week year
"""
_LIGHT = """
    ability addition amount appearance approach area aspect attempt basis beginning case cause change
    characteristic component concept condition control degree development difference effect effort element
    end event example extent fact factor feature form function group half idea increase individual instance
    interest issue item kind lack level line location lot majority manner matter mean mechanism member method
    name nature need number object one order origin other part percent person place point portion position
    presence problem process purpose range rate reason relationship rest result role section sense series set
    side situation size sort source subject system term thing total type unit use value variety version view
    way
"""
GENERIC = frozenset((_CALENDAR + _LIGHT).split())
