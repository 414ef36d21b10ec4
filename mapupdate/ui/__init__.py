"""The Streamlit app's navigation, map and shared widgets."""
