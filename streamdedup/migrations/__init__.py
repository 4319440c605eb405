"""All that is known of the store formats before today's. It is loaded only when one is met.

Release 0.1.0 wrote format 1, release 0.2.0 format 2, and release 0.3.0 format 3. The last converted
a record only when it changed, so a store of format 3 may have records of all three.
"""
