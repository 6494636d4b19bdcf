"""Probes: does an app treat groups differently beyond chance, and did a change make it worse?"""
