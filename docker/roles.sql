-- Run by psql on the first start, with the environment that passwords.sh makes.
\getenv owner_password OWNER_PASSWORD
\getenv api_password API_PASSWORD
CREATE ROLE trialbook_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE trialbook_api LOGIN PASSWORD :'api_password';
CREATE DATABASE trialbook OWNER trialbook_owner;
